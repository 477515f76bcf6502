format: 1
notebook: instances
parameters:
  data: elephant
  scaling: standard
