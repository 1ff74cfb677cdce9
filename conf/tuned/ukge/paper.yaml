width: 128
stages:
  train: {epochs: 2000}
