format: 1
notebook: distances
parameters:
  data: elephant
