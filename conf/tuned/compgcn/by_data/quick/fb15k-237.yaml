# Each step encodes the whole graph, so steps are few and large.
stages:
  train: {epochs: 16, validate_every: 2, batch_size: 4096, lr_halves_every: 4}
