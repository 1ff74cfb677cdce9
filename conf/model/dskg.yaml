defaults:
  - /stage@stages.train: default
  - _self_
  - optional /tuned/dskg@_here_: ${schedule}
  - optional /tuned/dskg/by_data@_here_: ${schedule}/${data}

name: dskg
paper: dskg
default_negatives: loguniform
width: 192
layers: 1
dropout: 0.4
input_dropout: 0.3   # of an entity's embedding
tied: true           # an entity has one embedding as a subject and as an answer
together: 4          # answers to one query that share a pass through the cells
alpha: 0.1           # weight of ln p(reverse relation | answer) in a score
shared_norms: false  # entities and relations share their batch norms, as in the authors' code
ablation: none       # or g2, g4, nr, ns, nre
protocol:
  name: sequential
  pairs: 100000      # (subject, relation) pairs that the beam keeps
  triples: 1000000   # and triples
stages:
  train:
    module: {name: dskg, together: "${model.together}"}
    network:
      name: dskg
      width: ${model.width}
      layers: ${model.layers}
      dropout: ${model.dropout}
      input_dropout: ${model.input_dropout}
      tied: ${model.tied}
      alpha: ${model.alpha}
      shared_norms: ${model.shared_norms}
      ablation: ${model.ablation}
    epochs: 24
    batch_size: 256
    shared_negatives: 4096
    lr: 0.005
    lr_halves_every: 6
