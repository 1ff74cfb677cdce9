width: 32
stages:
  transe: {epochs: 3, shared_negatives: 64}
