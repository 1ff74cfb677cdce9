width: 256
stages:
  train: {epochs: 10, batch_size: 512, lr_halves_every: 2}
  all: {epochs: 2, lr: 0.002, lr_halves_every: 1}
