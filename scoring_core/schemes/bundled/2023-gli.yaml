title: BraTS 2023 adult glioma
description: Lesion-wise scores, with reference lesions found by dilation.
labels:
  1: non-enhancing tumour core
  2: surrounding FLAIR hyperintensity
  3: enhancing tumour
regions:
  ET: [3]
  TC: [1, 3]
  WT: [1, 2, 3]
lesions:
  matching: dilation
  connectivity: 26
  dilation_voxels: 3
  min_volume_mm3: 50
  at_min_volume: small
  false_positives: penalised
hd95:
  form: area_weighted
  penalty_mm: 374
undefined: best
metrics:
  - {name: LesionWise_Dice, measure: lesion_dice}
  - {name: LesionWise_Hausdorff95, measure: lesion_hd95}
  - {name: Num_TP, measure: large_tp}
  - {name: Num_FP, measure: lesion_fp}
  - {name: Num_FN, measure: large_fn}
  - {name: Dice, measure: dice}
  - {name: Hausdorff95, measure: hd95}
  - {name: Sensitivity, measure: sensitivity}
  - {name: Specificity, measure: specificity}
ranked: [LesionWise_Dice, LesionWise_Hausdorff95]
table:
  first_header: ""
  row_names: case_id
  order: by_metric
  summary: [mean, std, 25quantile, median, 75quantile]
