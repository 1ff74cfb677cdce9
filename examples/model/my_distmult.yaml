defaults:
  - /stage@stages.train: default
  - _self_

name: my_distmult
width: 64
dropout: 0.1
stages:
  train:
    network:
      name: embedding
      encoder: {name: table, width: "${model.width}", unit: false}
      scorer: {name: my_distmult, dropout: "${model.dropout}"}
    shared_negatives: 32
    lr: 0.03
