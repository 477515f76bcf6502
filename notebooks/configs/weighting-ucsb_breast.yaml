format: 1
notebook: weighting
parameters:
  data: ucsb_breast
  other_distances: []
