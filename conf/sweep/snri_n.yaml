# Negatives per positive.
shared: +experiment=snri_wn18rr seed=0,1,2
studies:
  - negatives=uniform,similarity negatives.n=1,2,4,8
