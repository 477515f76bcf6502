format: 1
notebook: instances
parameters:
  data: digits
  load_options: {n_bags: 30}
  scores: [wilcoxon, triplet_count]
  n_folds: 3
  n_repeats: 1
  n_shown: 3
