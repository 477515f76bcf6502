format: 1
notebook: index
