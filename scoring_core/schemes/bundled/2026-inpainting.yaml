task: inpainting
title: BraTS 2026 inpainting
description: Restore healthy tissue in a T1 image. Only the voxels of the healthy mask are scored.
ranked: [ssim, psnr_eps, mse]
