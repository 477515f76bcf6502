format: 1
notebook: selection
parameters:
  data: ucsb_breast
  max_bag_size: 12
