format: 1
notebook: selection
parameters:
  data: brown_creeper
  max_bags: 100
