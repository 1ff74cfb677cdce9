defaults:
  - _self_
  - optional /tuned/pool@_here_: ${schedule}
  - optional /tuned/pool/by_data@_here_: ${schedule}/${data}

name: pool
share: false
fill_from: 4        # the first epoch whose corruptions enter the pool
use_after: 6        # the last epoch that draws nothing from it
ramp: 0.1           # what the share of pool rows gains each epoch from then on
max_share: 0.8      # 0 is no semi-supervision; 1 is the paper's worst case
capacity: 2000000   # rows; `step` is no pool: only the step before
side: both          # which corruptions are stored; the authors' code has `head`
spare_known: false  # true never corrupts a fact into another training fact
loop: ${oc.select:model.loop_bias,false}  # the first corruption is (e, r, e), from which a loop bias learns
