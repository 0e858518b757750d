extends: 2023-gli
title: BraTS 2024 sub-Saharan African glioma
description: Lesion-wise scores, with the lesions of both files grouped by dilation.
regions:
  ET: {labels: [3], merge_through: [NETC]}
  NETC: {labels: [1], reported: false}
  TC: [1, 3]
  WT: [1, 2, 3]
lesions:
  matching: grouped
quirks:
  drop_predictions_by_voxel_count: true
