task: calibration
title: BraTS 2021 segmentation with calibration
description: >-
  Segment the tumour and give each region's probability. Beside Dice and HD95, the expected
  calibration error says how far confidence and accuracy lie apart.
enhancing_label: 4
bins: 15
ranked: [Dice, Hausdorff95, ECE]
