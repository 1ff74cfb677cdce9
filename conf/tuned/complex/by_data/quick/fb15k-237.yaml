width: 512
n3: 0.04
relation_loss: 0.25
stages:
  train: {epochs: 24, validate_every: 4, batch_size: 512}
