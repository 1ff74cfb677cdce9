# Scorers, with and without semi-supervision.
shared: +experiment=passleaf_nl27k seed=0,1,2
studies:
  - model.scorer=distmult,complex,rotate,rotate_free negatives.max_share=0.0,0.8
