# The pool, no semi-supervision, the worst case, and no pool.
shared: +experiment=passleaf_nl27k data=nl27k,ppi5k seed=0,1,2
studies:
  - negatives=pool
  - negatives.max_share=0.0,1.0
  - negatives.capacity=step
