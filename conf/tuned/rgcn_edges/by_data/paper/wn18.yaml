stages:
  train: {epochs: 2000}
