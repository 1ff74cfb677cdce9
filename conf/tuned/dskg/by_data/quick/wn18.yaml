dropout: 0.3
input_dropout: 0.2
stages:
  train: {epochs: 24, validate_every: 4, batch_size: 512, lr_halves_every: 5}
