format: 1
notebook: discriminability
parameters:
  data: musk1
