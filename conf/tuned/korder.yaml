# What each schedule changes of the defaults in conf/model/ and conf/stage/: `SCHEDULE` or `SCHEDULE on DATA, DATA`.

attention:
  quick on family:
    stages:
      encoder: {lr: 0.003}
      convkb: {epochs: 8, lr: 0.003}
  quick on fb15k-237:
    stages:
      transe: {batch_size: 1024, epochs: 12, validate_every: 4, lr: 0.003, lr_halves_every: 3}
      encoder: {batch_size: 2048, epochs: 2, lr_halves_every: 1}
      convkb: {batch_size: 1024, epochs: 3}
  quick on kinship:
    # Dense, and far from translations: ConvKB starts afresh, under heavy dropout, and trains the encoder with it.
    filters: 48
    end_to_end: true
    stages:
      transe:
        epochs: 10
        loss: {temperature: 0.5}
      encoder:
        network: {encoder: {dropout: 0.3}}
        loss: {temperature: 0.5}
        lr: 0.003
        network_lr: null
        lr_halves_every: null
      convkb:
        network: {scorer: {dropout: 0.7, init: random}}
        epochs: 48
        validate_every: 4
        loss: {temperature: 1.0}
        lr: 0.01
        lr_halves_every: 12
        weight_decay: 1e-4
  quick on nell-995:
    input_width: 128
    width: 128
    stages:
      transe: {batch_size: 1024, epochs: 40, validate_every: 5, lr_halves_every: 8, loss: {temperature: 1.15}}
      encoder: {batch_size: 1024, epochs: 3, loss: {temperature: 1.15}}
      convkb: {batch_size: 1024}
  quick on wn18rr:
    stages:
      transe: {batch_size: 1024, validate_every: 4}
      encoder: {batch_size: 1024, epochs: 3}
      convkb: {batch_size: 1024}
  paper:
    # None of these values is known from the k-order paper. Unless marked `ours`, they are its predecessor KBAT's.
    # Those that differ by data set are NELL-995's here, and the others' below. KBAT's code has them for FB15k-237 and
    # WN18RR; for NELL-995 and Kinship all but input_width are recalled, and unverified.
    default_negatives: uniform
    input_width: 100
    width: 200
    filters: 500
    loop_bias: false
    end_to_end: false
    stages:
      transe:  # all ours, with the encoder's margin
        epochs: 1000
        validate_every: 25
        batch_size: 1024
        negatives: 2
        shared_negatives: null
        loss: {name: margin, margin: 5.0}
        lr: 0.001
        lr_halves_every: null
        row_updates: false
      encoder:
        network:
          encoder: {dropout: 0.3, init: xavier, hide_targets: false}
        epochs: 3000
        validate_every: 100  # ours: KBAT never validates
        batch_size: null
        negatives: 2
        shared_negatives: null
        loss: {name: margin, margin: 5.0}
        lr: 0.001
        network_lr: null
        lr_halves_every: 500
        weight_decay: 5e-6
        row_updates: false
      convkb:
        network:
          encoder: {unit: false}
          scorer: {dropout: 0.3, init: random}
        epochs: 200
        validate_every: 5  # ours
        batch_size: 128
        negatives: 40
        shared_negatives: null
        loss: {name: logistic}
        lr: 0.001
        network_lr: null
        lr_halves_every: 25
        weight_decay: 5e-6
        row_updates: false
  paper on fb15k-237:
    filters: 50
    stages:
      transe: {loss: {margin: 1.0}}
      encoder: {loss: {margin: 1.0}, weight_decay: 1e-5}
      convkb: {weight_decay: 1e-6}
  paper on kinship:
    input_width: 200
    width: 400
    filters: 50
    stages:
      transe: {loss: {margin: 1.0}}
      encoder: {loss: {margin: 1.0}, weight_decay: 1e-5}
      convkb: {epochs: 400, negatives: 10, weight_decay: 1e-5}
  paper on wn18rr:
    input_width: 50
    stages:
      encoder: {epochs: 3600}
      convkb:
        network: {scorer: {dropout: 0.0}}
        weight_decay: 1e-5
  smoke:
    input_width: 32
    width: 32
    filters: 4
    stages:
      transe: {epochs: 4, batch_size: 128, shared_negatives: 64, lr: 0.03}
      encoder: {epochs: 1, shared_negatives: 64}
      convkb: {epochs: 1, shared_negatives: 64}

kbat:
  quick, paper, smoke on kinship, wn18rr:
    auxiliary: all  # KBAT's on WN18RR; ours on Kinship
