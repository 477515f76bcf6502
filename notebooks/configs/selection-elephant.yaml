format: 1
notebook: selection
parameters:
  data: elephant
