defaults:
  - /stage@stages.train: default
  - _self_
  - optional /tuned/rsn@_here_: ${schedule}
  - optional /tuned/rsn/by_data@_here_: ${schedule}/${data}

name: rsn
default_negatives: loguniform
spare_known: false
width: 128
layers: 1
dropout: 0.3
input_dropout: 0.3  # of an entity's embedding
tied: true          # an entity has one embedding as an input and as an answer
length: 3           # triples per walk
depth_bias: 0.7     # the weight of a step that leads away, against 1 minus it for one that stays near
stages:
  train:
    module: {name: rsn, length: "${model.length}", depth_bias: "${model.depth_bias}"}
    network:
      name: rsn
      width: ${model.width}
      layers: ${model.layers}
      dropout: ${model.dropout}
      input_dropout: ${model.input_dropout}
      tied: ${model.tied}
    epochs: 8
    batch_size: 512
    shared_negatives: 512
    lr: 0.005
    lr_halves_every: 2
