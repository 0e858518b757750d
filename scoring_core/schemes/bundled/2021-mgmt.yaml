task: mgmt
title: BraTS 2021 MGMT promoter methylation
description: Give each patient's probability of a methylated MGMT promoter.
ranked: [auc]
