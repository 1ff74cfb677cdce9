# The claims of the R-GCN sampling paper, on the `quick` recipes. The sweeps rgcn_* run their arms; docs/sweeps.md has the format.
- claim: Neighbourhood sampling beats edge sampling
  data: fb15k-237
  arm: model=rgcn
  than: model=rgcn_edges
  metric: test/relation/accuracy
  direction: higher
- claim: It beats the three untyped encoders
  data: fb15k-237
  arm: model=rgcn
  than: model=gcn,gat,sage
  metric: test/relation/accuracy
  direction: higher
- claim: It beats no encoder
  data: fb15k-237
  shared: model=rgcn
  arm: model.layers=2
  than: model.layers=0
  metric: test/relation/accuracy
  direction: higher
- claim: k = 1 is best
  data: fb15k-237
  shared: model=rgcn
  arm: model.k=1
  than: model.k=2,3
  metric: test/relation/accuracy
  direction: higher
- claim: b = 7 is best
  data: fb15k-237
  shared: model=rgcn
  arm: model.b=7
  than: model.b=1,3,5,9,11
  metric: test/relation/accuracy
  direction: higher
