# Neighbourhood sampling beside edge sampling, the untyped encoders, and no encoder.
shared: +experiment=rgcn_fb237 seed=0,1,2
studies:
  - model=rgcn,rgcn_edges,gcn,gat,sage
  - model.layers=0
