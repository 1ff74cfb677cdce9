stages:
  train:
    epochs: 100
    loss: {summed: true}
    lr: 0.01
