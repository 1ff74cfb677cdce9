# What each schedule changes of the defaults in conf/model/ and conf/stage/: `SCHEDULE` or `SCHEDULE on DATA, DATA`.

dskg:
  quick on fb15k-237, fb15k:
    # It overfits here unless a query's answers compete, each in a pass of its own. Not tuned on FB15k.
    width: 256
    dropout: 0.5
    together: 1
    spare_known: false
    stages:
      train: {epochs: 20, batch_size: 1024, shared_negatives: 1024, lr: 0.002, lr_halves_every: 5}
  quick on wn18:
    dropout: 0.3
    input_dropout: 0.2
    stages:
      train: {epochs: 24, validate_every: 4, batch_size: 512, lr_halves_every: 5}
  paper:
    width: 512
    layers: 2
    dropout: 0.5
    input_dropout: 0.0
    tied: false
    spare_known: false
    together: 1
    alpha: 0.33
    gradient_clip: 5.0
    stages:
      train:
        epochs: 300
        validate_every: 20
        patience: 3
        batch_size: 2048
        shared_negatives: 6144
        lr: 0.001
        lr_halves_every: null
        row_updates: false
  smoke:
    width: 32
    input_dropout: 0.0
    dropout: 0.1
    protocol: {pairs: 2000, triples: 10000}
    stages:
      train: {epochs: 6, shared_negatives: 128, lr: 0.03}

rsn:
  paper:
    # The sizes of Guo et al. 2019. Their loss is noise-contrastive; this is the sampled softmax.
    width: 256
    layers: 2
    dropout: 0.5
    input_dropout: 0.0
    tied: false
    length: 3
    stages:
      train:
        epochs: 200
        validate_every: 5
        patience: 5
        batch_size: 2048
        shared_negatives: 2048
        lr: 0.0001
        lr_halves_every: null
        row_updates: false
  smoke:
    width: 32
    length: 2
    dropout: 0.1
    input_dropout: 0.0
    stages:
      train: {epochs: 4, batch_size: 128, shared_negatives: 128, lr: 0.03, lr_halves_every: null}
