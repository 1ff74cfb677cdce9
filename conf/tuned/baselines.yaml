# What each schedule changes of the defaults in conf/model/ and conf/stage/: `SCHEDULE` or `SCHEDULE on DATA, DATA`.

complex:
  quick on fb15k-237:
    width: 512
    n3: 0.04
    relation_loss: 0.25
    stages:
      train: {epochs: 24, validate_every: 4, batch_size: 512}
  quick on kinship:
    width: 512
    n3: 0.05
    relation_loss: 4.0
  quick on umls:
    n3: 0.02
  quick on wn18rr:
    # Among 41,000 entities, more negatives gain more than a wider embedding does.
    n3: 0.1
    relation_loss: 0.1
    stages:
      train: {epochs: 28, validate_every: 4, batch_size: 512, shared_negatives: 6144, lr: 0.3}
  paper:
    # ComplEx-N3 (Lacroix et al. 2018), at rank 2,000.
    default_negatives: all
    width: 4000
    loop_bias: false
    n3: 0.05
    relation_loss: 0.0
    stages:
      train: {epochs: 100, validate_every: 3, batch_size: 100, lr: 0.1, row_updates: false}
  smoke:
    width: 32
    stages:
      train: {epochs: 8, batch_size: 256, lr: 0.3}

distmult:
  quick on fb15k-237:
    stages:
      train: {epochs: 20, validate_every: 4, batch_size: 512}
  paper:
    # Yang et al. 2015.
    default_negatives: uniform
    width: 100
    reciprocal: false
    loop_bias: false
    n3: 0.0
    l2: 0.0001
    relation_loss: 0.0
    stages:
      train:
        network: {encoder: {unit: true, spread: null}}
        epochs: 100
        validate_every: 10
        batch_size: 27212  # a tenth of FB15k-237
        negatives: 2
        shared_negatives: null
        loss: {name: margin, margin: 1.0}
        lr: 0.1
        row_updates: false
  smoke:
    width: 32
    stages:
      train: {epochs: 8, batch_size: 256, lr: 0.3}

rotate:
  quick on fb15k-237:
    width: 384
    stages:
      train: {epochs: 16, validate_every: 2, batch_size: 512, shared_negatives: 512, lr_halves_every: 3}
  paper:
    # Sun et al. 2019, as for FB15k-237. Adam's rate falls tenfold half way there, and here by halves.
    default_negatives: uniform
    width: 2000
    reciprocal: false
    loop_bias: false
    n3: 0.0
    l2: 0.0
    scorer: {name: rotate_moduli}
    stages:
      train:
        network: {encoder: {unit: false, spread: 0.007}}
        epochs: 376
        validate_every: 38
        batch_size: 1024
        negatives: 256
        shared_negatives: null
        loss: {name: adversarial, margin: 9.0, temperature: 1.0}
        optimiser: adam
        lr: 0.00005
        lr_halves_every: 125
        row_updates: false
  smoke:
    width: 32
    stages:
      train: {epochs: 6, batch_size: 128, lr: 0.05}

transe:
  paper:
    # The first stage of korder's `paper` schedule. These values are ours.
    default_negatives: uniform
    width: 100
    loop_bias: false
    stages:
      transe:
        epochs: 1000
        validate_every: 25
        batch_size: 1024
        negatives: 2
        shared_negatives: null
        loss: {name: margin, margin: 5.0}
        lr: 0.001
        lr_halves_every: null
        row_updates: false
  smoke:
    width: 32
    stages:
      transe: {epochs: 4, batch_size: 128, shared_negatives: 64, lr: 0.03}

conve:
  quick on fb15k-237:
    stages:
      train: {epochs: 20, validate_every: 4, batch_size: 512, shared_negatives: 512, lr_halves_every: 4}
  paper:
    # The sizes of Dettmers et al. 2018. Their loss is logistic over all entities, with smoothed labels; this is the softmax.
    default_negatives: all
    width: 201
    loop_bias: false
    scorer: {rows: 10, filters: 32, input_dropout: 0.2, filter_dropout: 0.2, dropout: 0.3}
    stages:
      train:
        network: {encoder: {unit: false}}
        epochs: 1000
        validate_every: 3
        patience: 10
        batch_size: 128
        lr: 0.003
        lr_halves_every: 138
        row_updates: false
  smoke:
    width: 33
    scorer: {rows: 4, filters: 4, input_dropout: 0.0, filter_dropout: 0.0, dropout: 0.0}
    stages:
      train: {epochs: 6, batch_size: 128, lr: 0.03}

compgcn:
  quick on fb15k-237:
    # Each step encodes the whole graph, so steps are few and large.
    stages:
      train: {epochs: 16, validate_every: 2, batch_size: 4096, lr_halves_every: 4}
  paper:
    # The best model of Vashishth et al. 2020, under the softmax as ConvE's `paper` is, and 201 wide throughout.
    default_negatives: all
    width: 201
    loop_bias: false
    composition: corr
    dropout: 0.3
    hide_targets: false
    scorer: {name: conve, rows: 10, filters: 200, input_dropout: 0.0, filter_dropout: 0.3, dropout: 0.3}
    stages:
      train:
        epochs: 500
        validate_every: 1
        patience: 25
        batch_size: 128
        lr: 0.001
        lr_halves_every: null
        row_updates: false
  smoke:
    width: 32
    dropout: 0.0
    stages:
      train: {epochs: 6, batch_size: 128, lr: 0.03}

nbfnet:
  paper:
    # Zhu et al. 2021, as for the inductive splits.
    aggregate: pna
    stages:
      train:
        epochs: 20
        batch_size: 64
        negatives: 32
        shared_negatives: null
        loss: {name: adversarial, margin: 0.0, temperature: 0.5}
        lr: 0.005
        lr_halves_every: null
  smoke:
    width: 32
    layers: 2
    stages:
      train: {epochs: 1, batch_size: 32, shared_negatives: 64, lr: 0.02}

ptranse:
  paper:
    # The sizes of Lin et al. 2015, under Adam.
    default_negatives: uniform
    width: 100
    loop_bias: false
    path_loss: 1.0
    path_score: 1.0
    reach: 10.0
    stages:
      train:
        epochs: 500
        validate_every: 25
        batch_size: 1024
        negatives: 2
        shared_negatives: null
        loss: {name: margin, margin: 1.0}
        lr: 0.001
        lr_halves_every: null
        row_updates: false
  smoke:
    width: 32
    stages:
      train: {epochs: 4, batch_size: 128, shared_negatives: 64, lr: 0.03}
