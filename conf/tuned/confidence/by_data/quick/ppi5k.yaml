width: 256
stages:
  train: {epochs: 20, lr_halves_every: 5}
