format: 1
notebook: report
parameters:
  data: digits
  load_options: {n_bags: 24}
  methods: [smd, single]
  n_folds: 3
  n_repeats: 1
