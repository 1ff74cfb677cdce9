scorer: distmult
width: 256
l2: 0.001
stages:
  train: {epochs: 16, batch_size: 512, lr_halves_every: 4}
