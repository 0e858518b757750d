extends: 2026-mets
title: BraTS 2026 brain metastases, as the official scorer
description: The numbers that BraTS-evaluation 0.0.8 gives.
quirks:
  swap_lesion_axes: true
  zero_for_undefined_large_f1: true
  fill_missing_spreads: true
