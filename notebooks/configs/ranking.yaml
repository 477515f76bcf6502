format: 1
notebook: ranking
parameters:
  data: musk1
