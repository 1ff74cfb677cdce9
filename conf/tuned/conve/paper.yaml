# The sizes of Dettmers et al. 2018. Their loss is logistic over all entities, with smoothed labels; this is the softmax.
default_negatives: all
width: 201
loop_bias: false
scorer: {rows: 10, filters: 32, input_dropout: 0.2, filter_dropout: 0.2, dropout: 0.3}
stages:
  train:
    network: {encoder: {unit: false}}
    epochs: 1000
    validate_every: 3
    patience: 10
    batch_size: 128
    lr: 0.003
    lr_halves_every: 138
    row_updates: false
