defaults:
  - /stage/confidence@_here_
  - _self_
  - optional /tuned/ukge@_here_: ${schedule}

name: ukge
default_negatives: uniform
scorer: distmult
