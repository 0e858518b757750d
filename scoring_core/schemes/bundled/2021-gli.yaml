title: BraTS 2021 adult glioma, also for 2017 to 2022 data
description: Whole-region scores, with enhancing tumour as label 4.
labels:
  1: necrotic and non-enhancing tumour core
  2: peritumoral oedema
  4: enhancing tumour
regions:
  ET: [4]
  TC: [1, 4]
  WT: [1, 2, 4]
hd95:
  form: pooled
  penalty_mm: diagonal
undefined: best
metrics:
  - {name: Dice, measure: dice}
  - {name: Hausdorff95, measure: hd95}
  - {name: Sensitivity, measure: sensitivity}
  - {name: Specificity, measure: specificity}
  - {name: Precision, measure: precision}
ranked: [Dice, Hausdorff95]
table:
  first_header: scan_id
  summary: [mean, sd, median, 25quantile, 75quantile]
