format: 1
notebook: explorer
parameters:
  data: synthetic
  load_options: {n_bags: 20}
