format: 1
notebook: selection
parameters:
  data: musk1
