extends: 2023-men
title: BraTS 2025 meningioma
description: Lesion-wise scores, with reference lesions found by dilation.
metrics:
  - {name: LesionWise_Dice, measure: lesion_dice}
  - {name: LesionWise_NSD_0.5, measure: lesion_nsd, tolerance_mm: 0.5}
  - {name: LesionWise_NSD_1.0, measure: lesion_nsd, tolerance_mm: 1.0}
  - {name: LesionWise_Hausdorff95, measure: lesion_hd95}
  - {name: Num_TP, measure: large_tp}
  - {name: Num_FP, measure: lesion_fp}
  - {name: Num_FN, measure: large_fn}
  - {name: Dice, measure: dice}
  - {name: NSD_0.5, measure: nsd, tolerance_mm: 0.5}
  - {name: NSD_1.0, measure: nsd, tolerance_mm: 1.0}
  - {name: Hausdorff95, measure: hd95}
  - {name: Sensitivity, measure: sensitivity}
  - {name: Specificity, measure: specificity}
ranked: [LesionWise_Dice]
quirks:
  nsd_epsilon: 1e-8
