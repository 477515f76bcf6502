format: 1
notebook: instances
parameters:
  data: musk2
  scaling: standard
