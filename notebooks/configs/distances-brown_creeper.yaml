format: 1
notebook: distances
parameters:
  data: brown_creeper
