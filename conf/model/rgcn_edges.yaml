# R-GCN as first published: each step's graph is half of its own triples. The norm and the dropout are its code's.
defaults:
  - /stage/sampled@_here_
  - _self_
  - optional /tuned/rgcn_edges@_here_: ${schedule}
  - optional /tuned/rgcn_edges/by_data@_here_: ${schedule}/${data}

name: rgcn_edges
layer: rgcn
sampling: edges
norm: direction
dropout: 0.0
self_dropout: 0.2
