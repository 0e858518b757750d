task: survival
title: BraTS 2020 overall survival
description: Predict how many days each patient lived. Scored as three classes and as days.
short_below_days: 300
long_above_days: 450
on_cutoff: mid
std_divisor: n
ranked: [Accuracy]
