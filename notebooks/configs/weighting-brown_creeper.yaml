format: 1
notebook: weighting
parameters:
  data: brown_creeper
  other_distances: []
