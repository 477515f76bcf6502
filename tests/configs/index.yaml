format: 1
notebook: index
parameters:
  data: synthetic
  load_options: {n_bags: 20, bag_size: 3}
  cv: 2
