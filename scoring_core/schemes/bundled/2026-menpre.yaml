extends: 2026-goat
title: BraTS 2026 pre-operative meningioma
description: The 2026 rules, with every distance in millimetres along the right axes.
