# The claims of the SNS paper. docs/sweeps.md has the format.
# Batch and rate are four times the paper's, and were not tuned. Three hops reach most of a Freebase split, which would
# take NSCaching hours, so those subgraphs are capped.
- &wn1
  claim: SNS beats uniform, Bernoulli and NSCaching among 50 candidates
  headline: SNS against uniform, Bernoulli and NSCaching
  data: wn18rr-v1
  shared: >-
    model=snri schedule=paper evaluation.full=true model.stages.train.batch_size=64 model.stages.train.lr=0.004
    model.stages.train.epochs=4 model.stages.train.lr_halves_every=2
  arm: negatives=similarity
  than: negatives=uniform,bernoulli,nscaching
  metric: sampled/mrr
  direction: higher
  control: negatives=uniform
  longer: model.stages.train.epochs=16 model.stages.train.lr_halves_every=8
- &fb1
  <<: *wn1
  data: fb237-v1
  shared: >-
    model=snri schedule=paper evaluation.full=true model.stages.train.batch_size=64 model.stages.train.lr=0.004
    model.stages.train.epochs=4 model.stages.train.lr_halves_every=2 model.max_nodes=16
- &wn3
  <<: *wn1
  data: wn18rr-v3
  shared: >-
    model=snri schedule=paper evaluation.full=true model.stages.train.batch_size=64 model.stages.train.lr=0.004
    model.stages.train.epochs=2 model.stages.train.lr_halves_every=1
  longer: model.stages.train.epochs=8 model.stages.train.lr_halves_every=4
- {<<: *wn1, claim: &all "SNS beats uniform, Bernoulli and NSCaching among all entities", metric: mrr, headline: null}
- {<<: *fb1, claim: *all, metric: mrr, headline: null}
- {<<: *wn3, claim: *all, metric: mrr, headline: null}
- {<<: *wn3, claim: k = 4 is the best of 2 to 5, arm: negatives.k=4, than: "negatives.k=2,3,5", headline: null}
