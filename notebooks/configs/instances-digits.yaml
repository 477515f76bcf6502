format: 1
notebook: instances
parameters:
  data: digits
