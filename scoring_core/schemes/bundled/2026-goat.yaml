title: BraTS 2026 generalizability across tumours (GoAT)
description: The 2026 rules, with every distance in millimetres along the right axes.
labels:
  1: non-enhancing tumour core
  2: surrounding FLAIR hyperintensity
  3: enhancing tumour
regions:
  et: [3]
  tc: [1, 3]
  wt: [1, 2, 3]
lesions:
  matching: one_to_one
  connectivity: 26
hd95:
  form: pooled
  penalty_mm: 373
undefined: blank
metrics:
  - {name: all_instance_tp, measure: lesion_tp}
  - {name: all_instance_fp, measure: lesion_fp}
  - {name: all_instance_fn, measure: lesion_fn}
  - {name: all_instance_f1, measure: lesion_f1}
  - {name: global_dsc, measure: dice}
  - {name: global_nsd, measure: nsd, tolerance_mm: 0.5}
  - {name: global_hd95, measure: hd95}
ranked: [global_dsc, global_nsd]
table:
  first_header: subject_id
  row_names: file_name
  order: by_region
  summary: [mean, std, median]
quirks:
  no_overlap_is_worst: true
