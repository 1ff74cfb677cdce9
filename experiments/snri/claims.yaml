# The claims of the SNS paper. docs/sweeps.md has the format.
- &wn1
  claim: SNS beats uniform, Bernoulli and NSCaching among 50 candidates
  headline: SNS against three other samplers
  data: wn18rr-v1
  shared: >-
    model=snri schedule=paper evaluation.full=true model.stages.train.batch_size=64 model.stages.train.lr=0.004
    model.stages.train.epochs=4 model.stages.train.lr_halves_every=2
  note: >-
    The batch and the rate are four times the paper's, and nothing was tuned for any arm. The seeds were raised from
    three to five after a first look.
  seeds: 5
  arm: negatives=similarity
  than: negatives=uniform,bernoulli,nscaching
  metric: sampled/mrr
  direction: higher
  control: negatives=uniform
  longer: model.stages.train.epochs=16 model.stages.train.lr_halves_every=8
- &fb1
  <<: *wn1
  data: fb237-v1
  seeds: 3
  shared: >-
    model=snri schedule=paper evaluation.full=true model.stages.train.batch_size=64 model.stages.train.lr=0.004
    model.stages.train.epochs=8 model.stages.train.lr_halves_every=4 model.max_nodes=16
  longer: model.stages.train.epochs=32 model.stages.train.lr_halves_every=16
  note: >-
    Nothing was tuned for any arm; with four epochs, the control fell short of its long run on v1. Three hops reach
    most of this graph, which would take NSCaching hours, so a subgraph keeps the nodes on its shortest paths.
- &wn3
  <<: *wn1
  data: wn18rr-v3
  seeds: 3
  note: The batch and the rate are four times the paper's, and nothing was tuned for any arm.
  shared: >-
    model=snri schedule=paper evaluation.full=true model.stages.train.batch_size=64 model.stages.train.lr=0.004
    model.stages.train.epochs=2 model.stages.train.lr_halves_every=1
  longer: model.stages.train.epochs=8 model.stages.train.lr_halves_every=4
  hours: 0.5
- <<: [&all {claim: SNS beats the same three among all entities, metric: mrr, headline: null}, *wn1]
- <<: [*all, *fb1]
- <<: [*all, *wn3]
- <<: *wn3
  claim: k = 4 is the best of 2 to 5
  headline: null
  shared: >-
    model=snri schedule=paper model.stages.train.batch_size=64 model.stages.train.lr=0.004 model.stages.train.epochs=2
    model.stages.train.lr_halves_every=1
  arm: negatives.k=4
  than: negatives.k=2,3,5
  hours: 0.3

# The gains that the paper reports, split by split. Each is tested as "ahead", not by its size.
- <<:
    - &fb_uniform {claim: SNS beats uniform in MRR and Hits@1, than: negatives=uniform, headline: null}
    - &both {metric: [sampled/mrr, sampled/hits@1]}
    - *fb1
- <<: [{data: fb237-v2, hours: 0.5}, *fb_uniform, *both, *fb1]
- <<: [{data: fb237-v3, hours: 1}, *fb_uniform, *both, *fb1]
- <<: [{data: fb237-v4, hours: 1.7}, *fb_uniform, *both, *fb1]
- <<:
    - &wn_uniform {claim: SNS beats uniform in Hits@10, than: negatives=uniform, metric: sampled/hits@10, headline: null}
    - *wn1
- <<: [{data: wn18rr-v2, hours: 0.3}, *wn_uniform, *wn3]
- <<: [*wn_uniform, *wn3]
- <<: [{data: wn18rr-v4, hours: 0.1, seeds: 3, note: null}, *wn_uniform, *wn1]
- <<: [&cached {claim: SNS beats NSCaching in MRR and Hits@1, than: negatives=nscaching, headline: null}, *both, *fb1]
- <<: [{data: fb237-v2, hours: 1.5}, *cached, *both, *fb1]
- <<: [{data: fb237-v3, hours: 3}, *cached, *both, *fb1]
- <<: [{data: fb237-v4, hours: 5}, *cached, *both, *fb1]
- <<: [*cached, *both, *wn1]
- <<: [{data: wn18rr-v2, hours: 0.45}, *cached, *both, *wn3]
- <<: [*cached, *both, *wn3]
- <<: [{data: wn18rr-v4, hours: 0.3, seeds: 3, note: null}, *cached, *both, *wn1]
# Its largest gains, of 10.47 and 16.02 points, name no split and no rival. These are the largest that do.
- <<: [{claim: SNS gains 9.19 points of MRR over uniform, metric: sampled/mrr, by: 0.0919}, *fb_uniform, *fb1]
- <<: [{claim: SNS gains 13.31 points of Hits@10 over uniform, by: 0.1331}, *wn_uniform, *wn3]
- claim: For wheat, SNS draws most of the five grains and dishes that the paper names, and uniform does not
  data: wn18rr
  shared: >-
    model=snri schedule=paper test=false model.stages.train.batch_size=256 model.stages.train.lr=0.004
    model.stages.train.epochs=1 trainer.limit_train_batches=100
  note: >-
    SNS reads only the relations' vectors, so a short run serves. The measure is the share of the five that it draws
    for the facts of wheat, five at a time.
  arm: negatives=similarity negatives.adjacency=any_relation
  than: negatives=uniform
  metric: valid/wheat/named
  by: 0.5
  direction: higher
  hours: 0.1
