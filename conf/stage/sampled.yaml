# What rgcn, gcn, gat and sage share. Being controls of one another, they also share the values in tuned/rgcn.yaml.
defaults:
  - default@stages.train
  - _self_
  - optional /tuned/sampled@_here_: ${schedule}
  - optional /tuned/sampled/by_data@_here_: ${schedule}/${data}

paper: rgcn
default_negatives: relation  # with any other sampler, the task is entity ranking
k: 1                    # hops of sampling; k, b, layers, norm and dropout are the paper's
b: 7                    # neighbours that each node picks; -1 takes all
mask: triple            # hides a batch's own edges; `pair` hides all between its heads and tails; or none
sampling: neighbourhood # or distance: b nodes exactly k hops away; full: the whole graph; edges: half of the batch's own triples
layer: ${model.name}
layers: 2               # 0 leaves the decoder alone
width: 128
decomposition: block    # or basis
parts: 32               # blocks, or bases
norm: relation          # a message is divided by the count of its type; or direction
dropout: 0.2            # between layers
self_dropout: 0.0       # of a node's own term
residual: true          # add each layer's input to its output
scorer: complex         # any scorer that has no settings of its own
l2: 0.0
n3: 0.0
protocol: {name: relations, negatives: "${negatives.name}"}
stages:
  train:
    module: {name: rgcn}
    network:
      name: relational
      l2: ${model.l2}
      n3: ${model.n3}
      scorer: {name: "${model.scorer}"}
      encoder:
        name: convolutional
        width: ${model.width}
        layer: ${model.layer}
        layers: ${model.layers}
        decomposition: ${model.decomposition}
        parts: ${model.parts}
        norm: ${model.norm}
        dropout: ${model.dropout}
        self_dropout: ${model.self_dropout}
        residual: ${model.residual}
        sampling: ${model.sampling}
        hops: ${model.k}
        fan_out: ${model.b}
        mask: ${model.mask}
    lr: 0.005
    lr_halves_every: 5
