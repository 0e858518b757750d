extends: 2026-goat
title: BraTS 2026 meningioma radiotherapy
description: The 2026 rules, with every distance in millimetres along the right axes.
labels:
  1: gross tumour volume
regions:
  gtv: [1]
