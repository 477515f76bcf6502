format: 1
notebook: auto_weighting
parameters:
  data: musk1
  other_data: [musk2, elephant, ucsb_breast, protein]
  max_kernel_instances: 3000
