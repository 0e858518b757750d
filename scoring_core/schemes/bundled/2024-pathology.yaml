task: pathology
title: BraTS 2024 pathology
description: Assign each patch of a tissue section to one of six classes.
classes: 6
class_names: [CT, PN, MP, NC, IC, WM]
id_starts_with: BraTSPath_
pooled_metrics: true
ranked: [mcc, f1_global]
