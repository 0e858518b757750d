title: BraTS 2013 adult glioma, also for 2012 to 2015 data
description: Whole-region overlap scores on four tissue labels.
labels:
  1: necrosis
  2: oedema
  3: non-enhancing tumour
  4: enhancing tumour
regions:
  Complete: [1, 2, 3, 4]
  Core: [1, 3, 4]
  Enhancing: [4]
undefined: best
metrics:
  - {name: Dice, measure: dice}
  - {name: PPV, measure: ppv}
  - {name: Sensitivity, measure: sensitivity}
  - {name: Specificity, measure: specificity}
ranked: [Dice, PPV, Sensitivity]
