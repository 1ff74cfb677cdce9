# Corruptions per side.
shared: +experiment=passleaf_nl27k seed=0,1,2
studies:
  - negatives.n=1,2,5,10,20
