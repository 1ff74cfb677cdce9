defaults:
  - /stage/subgraph@_here_
  - _self_
  - optional /tuned/grail@_here_: ${schedule}

name: grail
default_negatives: uniform
