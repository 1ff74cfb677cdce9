# What passleaf and ukge share. Being controls of one another, they also share the tuned values in tuned/passleaf.yaml.
defaults:
  - default@stages.train
  - _self_
  - optional /tuned/confidence@_here_: ${schedule}
  - optional /tuned/confidence/by_data@_here_: ${schedule}/${data}

paper: passleaf
scorer: complex   # distmult, complex, rotate, rotate_free (the paper's RotatE−) or transe
width: 128        # real numbers; a complex component takes two
link: logistic    # from the score to a confidence; or rectified
loop_bias: false  # a learned number per relation for the score of (e, r, e)
l2: 0.0           # weight of the facts' squared embeddings; UKGE's rectified form has 0.005
ranking: 0.0      # weight of a ranking term, the stage's loss. The paper has none
family: {confidence: true}
protocol:
  name: uncertain
  checkpoints: one  # or two: one for ranks and one for confidences
stages:
  train:
    module: {name: passleaf, ranking: "${model.ranking}"}
    network:
      name: confidence
      encoder: {name: table, width: "${model.width}", unit: false, spread: 0.3}
      scorer: {name: "${model.scorer}"}
      link: ${model.link}
      loop_bias: ${model.loop_bias}
      l2: ${model.l2}
    epochs: 32
    validate_every: 4
    batch_size: 128
    negatives: 10
    shared_negatives: null
    lr: 0.01
    lr_halves_every: 8
