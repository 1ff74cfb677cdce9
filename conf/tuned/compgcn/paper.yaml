# The best model of Vashishth et al. 2020, under the softmax as ConvE's `paper` is, and 201 wide throughout.
default_negatives: all
width: 201
loop_bias: false
composition: corr
dropout: 0.3
hide_targets: false
scorer: {name: conve, rows: 10, filters: 200, input_dropout: 0.0, filter_dropout: 0.3, dropout: 0.3}
stages:
  train:
    epochs: 500
    validate_every: 1
    patience: 25
    batch_size: 128
    lr: 0.001
    lr_halves_every: null
    row_updates: false
