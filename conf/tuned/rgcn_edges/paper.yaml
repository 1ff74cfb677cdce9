# The epochs come to about 10,000 steps on FB15k-237; by_data/paper/ has the others.
stages:
  train: {epochs: 1000, validate_every: 50, batch_size: 30000, lr: 0.01}
