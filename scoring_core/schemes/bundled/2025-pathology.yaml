task: pathology
title: BraTS 2025 pathology
description: Assign each patch of a tissue section to one of nine classes.
classes: 9
id_starts_with: BraTSPath_
pooled_metrics: true
ranked: [mcc, f1_global]
