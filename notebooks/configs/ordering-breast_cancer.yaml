format: 1
notebook: ordering
parameters:
  data: breast_cancer
