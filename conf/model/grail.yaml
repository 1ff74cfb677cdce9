defaults:
  - /stage/subgraph@_here_
  - _self_
  - optional /tuned/grail@_here_: ${schedule}
  - optional /tuned/grail/by_data@_here_: ${schedule}/${data}

name: grail
default_negatives: uniform
