# What each schedule changes of the defaults in conf/model/ and conf/stage/: `SCHEDULE` or `SCHEDULE on DATA, DATA`.

subgraph:
  quick on fb237-v1, fb237-v2, fb237-v3, fb237-v4:
    # Dense graphs: three hops reach nearly everything.
    k: 2
    stages:
      train: {epochs: 8, lr_halves_every: 3, weight_decay: 1e-5}
  quick on fb237-v2, fb237-v3, fb237-v4:
    stages:
      train: {epochs: 4, lr_halves_every: 1}
  quick on wn18rr-v1, wn18rr-v2, wn18rr-v3, wn18rr-v4:
    # Sparse graphs: far roots are worth joining, and few nodes lie between them.
    k: 5
    max_nodes: 12
    stages:
      train: {epochs: 4, negatives: 8}
  quick on wn18rr-v2, wn18rr-v3, wn18rr-v4:
    stages:
      train: {epochs: 3, validate_every: 1, negatives: 4, lr_halves_every: 1}
  paper:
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
  smoke:
    max_nodes: 8
    layers: 2
    protocol: {rows: 50}
    stages:
      train: {epochs: 2, batch_size: 128, negatives: 1, lr: 0.01}

snri:
  paper:
    infomax: 5.0

grail:
  paper:
    stages:
      train:
        epochs: 100
        loss: {summed: true}
        lr: 0.01

similarity:
  paper:
    uniform_mix: 0.0
