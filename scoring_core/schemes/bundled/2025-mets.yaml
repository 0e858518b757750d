extends: 2025-ssa
title: BraTS 2025 brain metastases
description: Lesion-wise scores, with the lesions of both files grouped by dilation.
labels:
  1: non-enhancing tumour core
  2: surrounding FLAIR hyperintensity
  3: enhancing tumour
  4: resection cavity
regions:
  ET: {labels: [3], merge_through: [NETC]}
  NETC: {labels: [1], reported: false}
  RC: [4]
  TC: [1, 3]
  WT: [1, 2, 3]
lesions:
  dilation_voxels: 1
  min_volume_mm3: 2
hd95:
  penalty_mm: diagonal_in_voxels
  missing_at_least_mm: 374
