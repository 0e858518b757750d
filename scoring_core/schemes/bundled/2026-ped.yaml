extends: 2026-goat
title: BraTS 2026 paediatric tumours
description: The 2026 rules, with every distance in millimetres along the right axes.
labels:
  1: enhancing tumour
  2: non-enhancing tumour
  3: cystic component
  4: peritumoral oedema
regions:
  et: [1]
  netc: [2]
  cc: [3]
  ed: [4]
  tc: [1, 2, 3]
  wt: [1, 2, 3, 4]
