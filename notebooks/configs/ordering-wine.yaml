format: 1
notebook: ordering
parameters:
  data: wine
