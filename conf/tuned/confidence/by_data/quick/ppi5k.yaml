width: 256
stages:
  train: {epochs: 20, batch_size: 512, lr_halves_every: 5}
