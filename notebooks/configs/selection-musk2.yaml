format: 1
notebook: selection
parameters:
  data: musk2
  max_bag_size: 12
