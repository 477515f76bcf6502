format: 1
notebook: distances
parameters:
  data: ucsb_breast
