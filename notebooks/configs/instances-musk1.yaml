format: 1
notebook: instances
parameters:
  data: musk1
  scaling: standard
