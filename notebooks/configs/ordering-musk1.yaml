format: 1
notebook: ordering
parameters:
  data: musk1
  classifiers: [knn_smd, dissimilarity]
