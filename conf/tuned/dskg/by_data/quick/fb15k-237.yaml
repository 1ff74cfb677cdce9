width: 256
input_dropout: 0.4
stages:
  train: {epochs: 32, validate_every: 4, batch_size: 512, lr: 0.003}
