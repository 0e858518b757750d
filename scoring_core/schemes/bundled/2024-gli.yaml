extends: 2024-ssa
title: BraTS 2024 adult glioma
description: Lesion-wise scores, with the lesions of both files grouped by dilation.
labels:
  1: non-enhancing tumour core
  2: surrounding FLAIR hyperintensity
  3: enhancing tumour
  4: resection cavity
regions:
  ET: {labels: [3], min_volume_mm3: 10, merge_through: [NETC, RC]}
  NETC: {labels: [1], dilation_voxels: 5, merge_through: [ET, RC]}
  RC: {labels: [4], dilation_voxels: 5, merge_through: [ET, NETC]}
  SNFH: {labels: [2], merge_through: [ET, RC, NETC]}
  TC: [1, 3]
  WT: [1, 2, 3]
lesions:
  dilation_voxels: 3
  min_volume_mm3: 20
hd95:
  penalty_mm: 337
