stages:
  train: {epochs: 3000}
