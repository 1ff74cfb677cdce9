# Neighbours that each node picks.
shared: +experiment=rgcn_fb237 seed=0,1,2
studies:
  - model.b=1,3,5,7,9,11
