extends: 2023-gli
title: BraTS 2023 paediatric tumours
description: Lesion-wise scores, with reference lesions found by dilation.
