format: 1
notebook: ranking
parameters:
  data: synthetic
  load_options: {n_bags: 24, bag_size: 8, n_features: 12, telling_share: 0.1, separation: 12}
  other_data: [digits]
  max_class_size: 12
  seconds: 0.2
  auto_seconds: 0
  cv: 2
  n_repeats: 1
