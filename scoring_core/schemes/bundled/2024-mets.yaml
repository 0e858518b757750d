extends: 2024-ssa
title: BraTS 2024 brain metastases
description: Lesion-wise scores, with the lesions of both files grouped by dilation.
lesions:
  dilation_voxels: 1
  min_volume_mm3: 2
