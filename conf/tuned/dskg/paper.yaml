width: 512
layers: 2
dropout: 0.5
input_dropout: 0.0
tied: false
spare_known: false
together: 1
alpha: 0.33
gradient_clip: 5.0
stages:
  train:
    epochs: 300
    validate_every: 20
    patience: 3
    batch_size: 2048
    shared_negatives: 6144
    lr: 0.001
    lr_halves_every: null
    row_updates: false
