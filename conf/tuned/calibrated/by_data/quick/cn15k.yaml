width: 256
n3: 0.02
stages:
  train: {epochs: 10, batch_size: 512, lr: 0.01, lr_halves_every: 3}
  all: {epochs: 2, lr: 0.002, lr_halves_every: 1}
