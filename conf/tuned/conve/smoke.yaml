width: 33
scorer: {rows: 4, filters: 4, input_dropout: 0.0, filter_dropout: 0.0, dropout: 0.0}
stages:
  train: {epochs: 6, batch_size: 128, lr: 0.03}
