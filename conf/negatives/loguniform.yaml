defaults:
  - _self_
  - optional /tuned/loguniform@_here_: ${schedule}
  - optional /tuned/loguniform/by_data@_here_: ${schedule}/${data}

name: loguniform
spare_known: true  # leave a query's other training answers out of its negatives
