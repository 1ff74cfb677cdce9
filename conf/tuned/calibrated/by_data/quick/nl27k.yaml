width: 256
stages:
  train: {epochs: 10, batch_size: 512, lr_halves_every: 2}
