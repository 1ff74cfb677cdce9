# What each schedule changes of the defaults in conf/model/ and conf/stage/: `SCHEDULE` or `SCHEDULE on DATA, DATA`.

confidence:
  quick on cn15k:
    scorer: distmult
    width: 256
    l2: 0.001
    stages:
      train: {epochs: 16, batch_size: 512, lr_halves_every: 4}
  quick on nl27k:
    stages:
      train: {epochs: 24, batch_size: 512}
  quick on ppi5k:
    width: 256
    stages:
      train: {epochs: 20, batch_size: 512, lr_halves_every: 5}
  paper:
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
  paper on cn15k:
    stages:
      train: {epochs: 3000}
  smoke:
    width: 32
    stages:
      train: {epochs: 12, validate_every: 4, batch_size: 128, negatives: 4, lr: 0.03}

passleaf:
  quick on cn15k:
    # DistMult is symmetric, so without a loop bias an entity is its own best answer.
    loop_bias: true
    ranking: 0.02

ukge:
  paper:
    width: 128
    stages:
      train: {epochs: 2000}

pool:
  quick on cn15k:
    max_share: 0.3
  quick on ppi5k:
    max_share: 0.5
    spare_known: true  # the graph is dense
  paper:
    fill_from: 20
    use_after: 30
    ramp: 0.02
    capacity: 10000000
  smoke:
    fill_from: 3
    use_after: 4
    ramp: 0.2
    capacity: 20000

calibrated:
  quick on cn15k:
    width: 256
    n3: 0.02
    stages:
      train: {epochs: 10, batch_size: 512, lr: 0.01, lr_halves_every: 3}
      all: {epochs: 2, lr: 0.002, lr_halves_every: 1}
  quick on nl27k:
    width: 256
    stages:
      train: {epochs: 10, batch_size: 512, lr_halves_every: 2}
      all: {epochs: 2, lr: 0.002, lr_halves_every: 1}
  quick on ppi5k:
    level_width: 128
    level_l2: 3e-5
    stages:
      train: {epochs: 10, batch_size: 512, lr_halves_every: 2}
      all: {epochs: 2, lr: 0.002, lr_halves_every: 1}
  smoke:
    width: 32
    level_width: 32
    stages:
      train: {epochs: 4, batch_size: 128, shared_negatives: 64, lr: 0.05}
