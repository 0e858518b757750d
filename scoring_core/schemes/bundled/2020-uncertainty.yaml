task: uncertainty
title: BraTS 2020 uncertainty (QU-BraTS)
description: >-
  Segment the tumour and say which voxels are uncertain. The score rewards being sure where the
  label is right and unsure where it is wrong.
enhancing_label: 4
ranked: [SCORE]
