extends: 2023-gli
title: BraTS 2023 meningioma
description: Lesion-wise scores, with reference lesions found by dilation.
lesions:
  dilation_voxels: 1
