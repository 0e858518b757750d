task: pathology
title: BraTS 2026 pathology
description: Assign each patch of a tissue section to one of ten classes.
classes: 10
id_starts_with: val_
ranked: [mcc, f1_per_class_average]
