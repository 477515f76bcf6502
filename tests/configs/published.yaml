format: 1
notebook: published
parameters:
  data: digits
  load_options: {n_bags: 24, bag_size: [2, 4]}
  cv: 3
  n_repeats: 1
