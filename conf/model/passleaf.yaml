defaults:
  - /stage/confidence@_here_
  - _self_
  - optional /tuned/passleaf@_here_: ${schedule}
  - optional /tuned/passleaf/by_data@_here_: ${schedule}/${data}

name: passleaf
default_negatives: pool
