stages:
  train: {epochs: 8, validate_every: 1, batch_size: 2048, lr: 0.01, lr_halves_every: 2}
