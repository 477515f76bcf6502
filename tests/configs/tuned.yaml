format: 1
notebook: tuned
parameters:
  data: synthetic
  load_options: {n_bags: 24, n_features: 4, bag_size: 5}
  aside_one_in: null
  cv: 3
