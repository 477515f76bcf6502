format: 1
notebook: published
parameters:
  data: elephant
