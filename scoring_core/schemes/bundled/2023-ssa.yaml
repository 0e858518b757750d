extends: 2023-gli
title: BraTS 2023 sub-Saharan African glioma
description: Lesion-wise scores, with reference lesions found by dilation.
