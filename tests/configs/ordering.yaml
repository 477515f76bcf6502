format: 1
notebook: ordering
parameters:
  data: synthetic
  load_options: {n_bags: 24, n_features: 4, bag_size: 5, n_groups: 12}
  classifiers: [ilia2, knn_smd]
  n_points: 2
  cv: 3
  n_repeats: 1
