stages:
  train: {epochs: 24}
