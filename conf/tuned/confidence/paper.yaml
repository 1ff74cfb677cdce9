width: 512
protocol: {checkpoints: two}
stages:
  train:
    epochs: 2000
    validate_every: 40
    batch_size: 512
    lr: 0.001
    lr_halves_every: null
    row_updates: false
