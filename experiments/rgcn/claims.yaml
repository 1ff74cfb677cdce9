# The claims of the R-GCN sampling paper. docs/sweeps.md has the format.
- &fb
  claim: Neighbourhood sampling beats edge sampling, at equal width and equal time
  headline: Neighbourhood against edge sampling
  data: fb15k-237
  shared: >-
    schedule=paper model=rgcn model.width=64 model.parts=16 model.stages.train.lr=0.02
    model.stages.train.batch_size=4096 model.stages.train.epochs=4 model.stages.train.lr_halves_every=2
  arm: model=rgcn
