# What snri and grail share. Being controls of one another, they also share the tuned values in tuned/snri.yaml.
defaults:
  - default@stages.train
  - _self_
  - optional /tuned/subgraph@_here_: ${schedule}
  - optional /tuned/subgraph/by_data@_here_: ${schedule}/${data}

paper: snri
k: 3                # hops
max_nodes: 16       # per subgraph; those on the shortest paths are kept
mask_target: true   # a training triple is taken out of the graph that it is scored on
width: 32
layers: 3
edge_dropout: 0.1
family: {inductive: true}
protocol:
  name: inductive
  select: sampled/mrr  # what chooses the checkpoint on validation; or auc_roc
  rows: 500            # validation facts that it looks at
stages:
  train:
    module: {name: snri}
    network:
      name: ${model.name}
      hops: ${model.k}
      max_nodes: ${model.max_nodes}
      mask_target: ${model.mask_target}
      width: ${model.width}
      layers: ${model.layers}
      bases: 4
      edge_dropout: ${model.edge_dropout}
    epochs: 6
    validate_every: 2
    batch_size: 64
    negatives: 4
    shared_negatives: null
    loop_negatives: false
    loss: {margin: 10.0}
    lr: 0.003
    lr_halves_every: 2
    weight_decay: 0.0005
