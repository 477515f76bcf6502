format: 1
notebook: weighting
parameters:
  data: musk1
  other_distances: [hmd, average, convolution, "4.13", emd]
