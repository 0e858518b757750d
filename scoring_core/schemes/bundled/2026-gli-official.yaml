extends: 2026-gli
title: BraTS 2026 adult glioma, as the official scorer
description: The numbers that BraTS-evaluation 0.0.8 gives.
quirks:
  swap_lesion_axes: true
  whole_region_in_voxels: true
