format: 1
notebook: weighting
parameters:
  data: synthetic
  load_options: {n_bags: 36, bag_size: [3, 6], n_groups: 18}
  scores: [wilcoxon, triplet_count]
  n_folds: 3
  n_repeats: 1
  other_distances: [emd]
  other_data: [digits]
  n_sizes: 2
