defaults:
  - /stage/confidence@_here_
  - _self_
  - optional /tuned/ukge@_here_: ${schedule}
  - optional /tuned/ukge/by_data@_here_: ${schedule}/${data}

name: ukge
default_negatives: uniform
scorer: distmult
