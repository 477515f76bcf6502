format: 1
notebook: instances
parameters:
  data: ucsb_breast
  scaling: standard
