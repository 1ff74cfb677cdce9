defaults:
  - /stage/confidence@_here_
  - _self_

name: passleaf
default_negatives: pool
