defaults:
  - /stage@stages.train: default
  - /stage@stages.all: default
  - _self_
  - optional /tuned/calibrated@_here_: ${schedule}
  - optional /tuned/calibrated/by_data@_here_: ${schedule}/${data}

name: calibrated
paper: passleaf
default_negatives: uniform
scorer: complex
width: 128         # of the embeddings that rank
n3: 0.01           # weight of their N3 penalty
loop_bias: true    # a learned number per relation for the score of (e, r, e)
level_width: 64    # of the embeddings that give a fact's level of confidence
level_l2: 1e-4
family: {confidence: true}
protocol: {name: uncertain, checkpoints: one}
stages:
  train:
    module: {name: calibrated, set_aside: 2000}
    network:
      name: calibrated
      encoder: {name: table, width: "${model.width}", unit: false}
      scorer: {name: "${model.scorer}"}
      loop_bias: ${model.loop_bias}
      n3: ${model.n3}
      level_width: ${model.level_width}
      level_l2: ${model.level_l2}
    epochs: 30
    shared_negatives: 512
    lr: 0.02
    lr_halves_every: 6
  all:  # goes on with all the facts, so that those that were set aside are learned too. The calibration stays
    module: {name: catch_up, set_aside: "${model.stages.train.module.set_aside}", repeats: 16}
    network: ${model.stages.train.network}
    epochs: 3
    validate_every: ${.epochs}  # an earlier epoch may validate better, but has not learned them yet
    batch_size: ${model.stages.train.batch_size}
    shared_negatives: ${model.stages.train.shared_negatives}
    lr: 0.004
    lr_halves_every: 2
