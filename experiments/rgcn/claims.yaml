# The claims of the R-GCN sampling paper. docs/sweeps.md has the format.
- &fb
  claim: Neighbourhood sampling beats edge sampling, at equal width and time
  headline: Neighbourhood against edge sampling
  data: fb15k-237
  shared: >-
    model=rgcn schedule=paper model.width=64 model.l2=3.125e-4 model.stages.train.lr=0.02
    model.stages.train.validate_every=1 model.parts=16 model.stages.train.batch_size=4096 model.stages.train.epochs=6
    model.stages.train.lr_halves_every=2
  note: >-
    l2 is the paper's penalty at this width. Each model tried the rates 0.02 and 0.05 on validation, and trains for as
    many epochs as take it about as long as the others.
  arm: model=rgcn
  than: &edges >-
    model=rgcn_edges model.stages.train.batch_size=30000 model.stages.train.lr=0.05 model.stages.train.epochs=24
    model.stages.train.lr_halves_every=8
  metric: relation/accuracy
  direction: higher
  control: *edges
  longer: model.stages.train.epochs=96 model.stages.train.lr_halves_every=32
- &untyped
  <<: *fb
  claim: It beats the three untyped encoders, at equal width and time
  headline: R-GCN against untyped encoders
  than:
    - &gcn model=gcn model.stages.train.lr=0.05 model.stages.train.epochs=8 model.stages.train.lr_halves_every=3
    - &gat model=gat model.stages.train.lr=0.05 model.stages.train.epochs=5
    - &sage model=sage model.stages.train.epochs=7 model.stages.train.lr_halves_every=3
  control: *sage
  longer: model.stages.train.epochs=21 model.stages.train.lr_halves_every=9
- &plain
  <<: *fb
  claim: k = 1 is best
  headline: null
  note: >-
    A batch of this size already names thousands of the graph's entities, so k and b may matter less than with the
    paper's.
  arm: model.k=1
  than: model.k=2,3
- {<<: *plain, claim: b = 7 is best, arm: model.b=7, than: "model.b=1,3,5,9,11"}
- {<<: *plain, claim: Accuracy grows with b, arm: model.b=7, than: model.b=1}
- {<<: *plain, claim: "It then levels off: b = 11 adds under 0.005", arm: model.b=7, than: model.b=11, by: -0.005}
- <<: *fb
  claim: The encoder beats no encoder, at equal width and time
  headline: null
  than: model.layers=0 model.stages.train.epochs=36 model.stages.train.lr_halves_every=12
- &mean
  <<: *fb
  claim: It exceeds the other four models' mean by 23.19%
  headline: null
  than: [*edges, *gcn, *gat, *sage]
  against: mean
  by: 23.19%
- {<<: *fb, claim: "It exceeds edge sampling by 30.67%", headline: null, by: 30.67%}
- &toy
  <<: *mean
  claim: It exceeds the other four models' mean by 12.84%
  data: fb-toy
  seeds: 5
  hours: 0.1
  shared: >-
    model=rgcn schedule=paper model.width=64 model.l2=3.125e-4 model.stages.train.lr=0.02
    model.stages.train.validate_every=1 model.parts=16 model.stages.train.batch_size=512 model.stages.train.epochs=30
    model.stages.train.lr_halves_every=10
  note: l2 is the paper's penalty at this width. All models share one schedule, which was not tuned.
  than: model=rgcn_edges,gcn,gat,sage
  by: 12.84%
  control: model=rgcn_edges
  longer: model.stages.train.epochs=120 model.stages.train.lr_halves_every=40
- <<: *toy
  claim: It is no more than 0.05 ahead of edge sampling
  than: model=rgcn_edges
  against: each
  direction: lower
  by: -0.05
- <<: *toy
  claim: It exceeds the other four models' mean by 15.69%
  data: wn18
  seeds: 3
  shared: >-
    model=rgcn schedule=paper model.width=64 model.l2=3.125e-4 model.stages.train.lr=0.02
    model.stages.train.validate_every=1 model.stages.train.batch_size=4096 model.stages.train.epochs=8
    model.stages.train.lr_halves_every=3
  by: 15.69%
  longer: model.stages.train.epochs=32 model.stages.train.lr_halves_every=12
  hours: 0.2

# Two data sets differ in more than size, so these say nothing of scale.
- &scale
  <<: *fb
  claim: R-GCN gains 14.68% from FB-Toy to this graph
  by: 14.68%
  hours: 0.1
  headline: null
  than: >-
    data=fb-toy model.stages.train.batch_size=512 model.stages.train.epochs=30 model.stages.train.lr_halves_every=10
- <<: *scale
  claim: GCN gains 16.73% from FB-Toy to this graph
  by: 16.73%
  arm: *gcn
  than: >-
    data=fb-toy model=gcn model.stages.train.batch_size=512 model.stages.train.epochs=30
    model.stages.train.lr_halves_every=10
- <<: *scale
  claim: GAT gains 7.63% from FB-Toy to this graph
  by: 7.63%
  arm: *gat
  than: >-
    data=fb-toy model=gat model.stages.train.batch_size=512 model.stages.train.epochs=30
    model.stages.train.lr_halves_every=10
- <<: *scale
  claim: SAGE gains 9.93% from FB-Toy to this graph
  by: 9.93%
  arm: *sage
  than: >-
    data=fb-toy model=sage model.stages.train.batch_size=512 model.stages.train.epochs=30
    model.stages.train.lr_halves_every=10

- &published
  claim: Under each one's paper schedule, it trains 32,281 s sooner than edge sampling
  data: fb15k-237
  shared: schedule=paper
  arm: model=rgcn
  than: model=rgcn_edges
  metric: time/train_s
  direction: lower
  by: 32281
  hours: 15
- {<<: *published, claim: And it takes less memory, metric: peak_memory_mb, by: 0}
