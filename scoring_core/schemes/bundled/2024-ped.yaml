extends: 2024-ssa
title: BraTS 2024 paediatric tumours
description: Lesion-wise scores, with the lesions of both files grouped by dilation.
labels:
  1: enhancing tumour
  2: non-enhancing tumour
  3: cystic component
  4: peritumoral oedema
regions:
  CC: [3]
  ED: [4]
  ET: [1]
  NETC: [2]
  TC: [1, 2, 3]
  WT: [1, 2, 3, 4]
lesions:
  dilation_voxels: 5
  min_volume_mm3: 10
