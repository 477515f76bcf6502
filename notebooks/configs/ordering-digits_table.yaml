format: 1
notebook: ordering
parameters:
  data: digits_table
  max_features: 16
  n_points: 5
  classifiers: [ilia1]
