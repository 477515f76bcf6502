format: 1
notebook: auto_weighting
parameters:
  data: synthetic
  load_options: {n_bags: 36, bag_size: [3, 6], n_groups: 18}
  other_data: [digits]
  scores: [pearson]
  n_folds: 3
  n_repeats: 1
