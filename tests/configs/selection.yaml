format: 1
notebook: selection
parameters:
  data: digits
  max_bags: 45
  max_bag_size: 8
  scores: [wilcoxon, triplet_count]
  n_folds: 3
  n_repeats: 1
  shares: [0.25, 0.5]
  n_shuffles: 2
