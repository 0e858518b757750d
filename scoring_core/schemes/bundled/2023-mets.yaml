extends: 2023-gli
title: BraTS 2023 brain metastases
description: Lesion-wise scores, with reference lesions found by dilation.
lesions:
  dilation_voxels: 1
  min_volume_mm3: 2
