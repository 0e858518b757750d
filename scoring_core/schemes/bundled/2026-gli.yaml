extends: 2026-goat
title: BraTS 2026 adult glioma
description: The 2026 rules, with every distance in millimetres along the right axes.
labels:
  1: non-enhancing tumour core
  2: surrounding FLAIR hyperintensity
  3: enhancing tumour
  4: resection cavity
regions:
  snfh: [2]
  et: [3]
  netc: [1]
  rc: [4]
  tc: [1, 3]
  wt: [1, 2, 3]
