# The first stage of the k-order paper's recipe.
default_negatives: uniform
width: 100
loop_bias: false
stages:
  transe:
    epochs: 1000
    validate_every: 25
    batch_size: 1024
    negatives: 2
    shared_negatives: null
    loss: {name: margin, margin: 5.0}
    lr: 0.001
    lr_halves_every: null
    row_updates: false
