defaults:
  - _self_
  - optional /tuned/loguniform@_here_: ${schedule}

name: loguniform
spare_known: true  # leave a query's other training answers out of its negatives
