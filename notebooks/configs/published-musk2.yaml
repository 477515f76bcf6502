format: 1
notebook: published
parameters:
  data: musk2
