format: 1
notebook: discriminability
parameters:
  data: digits_table
