format: 1
notebook: discriminability
parameters:
  data: breast_cancer
