format: 1
notebook: instances
parameters:
  data: brown_creeper
  scaling: standard
