format: 1
notebook: discriminability
parameters:
  data: elephant
