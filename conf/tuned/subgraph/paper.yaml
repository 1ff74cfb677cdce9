max_nodes: 5000  # more than any FB15k-237 split has entities; only a hub of your own reaches it
edge_dropout: 0.5
protocol: {select: auc_roc, rows: 2000}
stages:
  train:
    epochs: 10
    validate_every: 1
    batch_size: 16
    negatives: 1
    loss: {name: margin}
    lr: 0.001
    lr_halves_every: null
