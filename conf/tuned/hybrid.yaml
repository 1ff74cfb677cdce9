hybrid:
  smoke:
    width: 32
    stages:
      train: {epochs: 8, lr: 0.3}
