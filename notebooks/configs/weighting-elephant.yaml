format: 1
notebook: weighting
parameters:
  data: elephant
  other_distances: [hmd, average, convolution, "4.13"]
