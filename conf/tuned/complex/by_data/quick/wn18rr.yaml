# Among 41,000 entities, more negatives gain more than a wider vector does.
n3: 0.1
relation_loss: 0.1
stages:
  train: {epochs: 28, validate_every: 4, batch_size: 512, shared_negatives: 6144, lr: 0.3}
