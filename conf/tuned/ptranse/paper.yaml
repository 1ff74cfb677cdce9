# The sizes of Lin et al. 2015, under Adam.
default_negatives: uniform
width: 100
loop_bias: false
path_loss: 1.0
path_score: 1.0
reach: 10.0
stages:
  train:
    epochs: 500
    validate_every: 25
    batch_size: 1024
    negatives: 2
    shared_negatives: null
    loss: {name: margin, margin: 1.0}
    lr: 0.001
    lr_halves_every: null
    row_updates: false
