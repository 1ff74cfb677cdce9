width: 32
length: 2
dropout: 0.1
input_dropout: 0.0
stages:
  train: {epochs: 4, batch_size: 128, shared_negatives: 128, lr: 0.03, lr_halves_every: null}
