width: 32
input_dropout: 0.0
dropout: 0.1
protocol: {pairs: 2000, triples: 10000}
stages:
  train: {epochs: 6, shared_negatives: 128, lr: 0.03}
