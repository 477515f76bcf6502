format: 1
notebook: ordering
parameters:
  data: elephant
