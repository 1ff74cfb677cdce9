defaults:
  - /stage/subgraph@_here_
  - _self_
  - optional /tuned/snri@_here_: ${schedule}
  - optional /tuned/snri/by_data@_here_: ${schedule}/${data}

name: snri
default_negatives: similarity
infomax: 1.0          # weight of the mutual-information loss
profile_length: null  # incoming edges that describe an entity; null is the 75th percentile of in-degrees, at most 16
stages:
  train:
    module:
      infomax: ${model.infomax}
    network:
      feature_dropout: 0.4
      profile_length: ${model.profile_length}
