format: 1
notebook: weighting
parameters:
  data: musk2
  other_distances: []
