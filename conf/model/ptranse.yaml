defaults:
  - /stage@stages.train: default
  - _self_
  - optional /tuned/ptranse@_here_: ${schedule}
  - optional /tuned/ptranse/by_data@_here_: ${schedule}/${data}

name: ptranse
width: 96
loop_bias: true  # a learned number per relation for the score of (e, r, e)
path_loss: 0.2   # the weight of paths in training
path_score: 0.25 # and in prediction
reach: 20.0      # a path that is further than this from a relation adds nothing to its score
stages:
  train:
    network:
      name: ptranse
      encoder: {name: table, width: "${model.width}", unit: true}
      scorer: {name: transe}
      loop_bias: ${model.loop_bias}
      path_loss: ${model.path_loss}
      margin: 1.0
      path_score: ${model.path_score}
      reach: ${model.reach}
    lr_halves_every: 5
