extends: 2023-gli
title: BraTS 2024 meningioma radiotherapy
description: Lesion-wise scores, with the lesions of both files grouped by dilation.
labels:
  1: gross tumour volume
regions:
  GTV: [1]
lesions:
  matching: grouped
  dilation_voxels: 1
  false_positives: ignored
hd95:
  penalty_mm: diagonal_in_voxels
  missing_at_least_mm: 374
