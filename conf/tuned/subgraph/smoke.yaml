max_nodes: 8
layers: 2
protocol: {rows: 50}
stages:
  train: {epochs: 2, batch_size: 128, negatives: 1, lr: 0.01}
