# Hops of sampling.
shared: +experiment=rgcn_fb237 seed=0,1,2
studies:
  - model.k=1,2,3
