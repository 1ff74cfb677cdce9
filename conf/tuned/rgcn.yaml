# What each schedule changes of the defaults in conf/model/ and conf/stage/: `SCHEDULE` or `SCHEDULE on DATA, DATA`.

sampled:
  quick on fb15k-237:
    stages:
      train: {epochs: 6, validate_every: 1, batch_size: 4096, shared_negatives: 1024, lr: 0.01, lr_halves_every: 2}
  quick on wn18:
    stages:
      train: {epochs: 8, validate_every: 1, batch_size: 2048, lr: 0.01, lr_halves_every: 2}
  paper:
    # Each value is the sampling `paper`'s, its predecessor `R-GCN`'s (paper or code), or `ours`.
    # Those that differ by data set are FB15k-237's here, and the others' below, from the same source unless marked.
    width: 256  # paper
    parts: 64  # ours
    residual: false  # paper
    scorer: distmult  # paper
    l2: 7.8125e-5  # R-GCN: 2 λ / width, with λ = 0.01 on the mean square
    gradient_clip: 1.0  # R-GCN
    stages:
      train:  # the batch of 256 is ours
        epochs: 5  # paper: its "iterations", which we read as epochs
        validate_every: 1  # ours
        negatives: 10  # R-GCN; that they replace the relation is ours
        shared_negatives: null
        loss: {name: logistic}  # paper
        lr: 0.0001  # paper
        lr_halves_every: null
        row_updates: false
  paper on fb-toy:
    width: 200
    parts: 40
    l2: 1e-4
    stages:
      train: {epochs: 30, batch_size: 64}
  paper on wn18:
    width: 200
    decomposition: basis  # R-GCN, with its two bases
    parts: 2
    l2: 1e-4
    stages:
      train: {epochs: 25, lr: 0.0005}
  smoke:
    width: 32
    parts: 16
    stages:
      train: {epochs: 6, validate_every: 3, batch_size: 128, shared_negatives: 64, lr: 0.02}

rgcn_edges:
  paper:
    # The epochs come to about the paper's 10,000 steps on FB15k-237; the others are below. Batch and rate are R-GCN's.
    stages:
      train: {epochs: 1000, validate_every: 50, batch_size: 30000, lr: 0.01}
  paper on fb-toy:
    stages:
      train: {epochs: 625, batch_size: 300}  # the batch is torch-rgcn's
  paper on fb15k-237:
    width: 500  # paper
    parts: 100  # R-GCN
    l2: 4e-5
  paper on wn18:
    stages:
      train: {epochs: 2000}
