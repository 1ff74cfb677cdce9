defaults:
  - /stage@stages.train: default
  - _self_
  - optional /tuned/nbfnet@_here_: ${schedule}
  - optional /tuned/nbfnet/by_data@_here_: ${schedule}/${data}

name: nbfnet
default_negatives: uniform
width: 32
layers: 6         # the longest path that it reads
aggregate: sum    # or pna: mean, maximum, minimum and deviation, at three scales of the degree
dependent: true   # the embeddings of the edges' types depend on the query's relation
mask: triple      # a training query does not see its own fact; `pair` hides all edges between its two entities
family: {inductive: true}
protocol: {name: inductive, select: mrr, rows: 500}
stages:
  train:
    network:
      name: nbfnet
      width: ${model.width}
      layers: ${model.layers}
      aggregate: ${model.aggregate}
      dependent: ${model.dependent}
      mask: ${model.mask}
    epochs: 4
    validate_every: 1
    batch_size: 32
    shared_negatives: 512
    lr: 0.005
    lr_halves_every: 1
