defaults:
  - /stage/sampled@_here_
  - _self_

name: rgcn
