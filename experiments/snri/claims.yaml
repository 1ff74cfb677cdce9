# The claims of the SNS paper, on the `quick` recipes. The sweeps snri_* run their arms; docs/sweeps.md has the format.
- claim: Similarity negatives beat uniform ones on WN18RR v1
  data: wn18rr-v1
  shared: model=snri
  arm: negatives=similarity negatives.uniform_mix=0.0
  than: negatives=uniform
  metric: test/sampled/mrr
  direction: higher
- claim: Similarity negatives beat Bernoulli ones on WN18RR v1
  data: wn18rr-v1
  shared: model=snri
  arm: negatives=similarity negatives.uniform_mix=0.0
  than: negatives=bernoulli
  metric: test/sampled/mrr
  direction: higher
- claim: Similarity negatives beat cached ones on WN18RR v1
  data: wn18rr-v1
  shared: model=snri
  arm: negatives=similarity negatives.uniform_mix=0.0
  than: negatives=nscaching
  metric: test/sampled/mrr
  direction: higher
- claim: Similarity negatives beat uniform ones on FB15k-237 v1
  data: fb237-v1
  shared: model=snri
  arm: negatives=similarity negatives.uniform_mix=0.0
  than: negatives=uniform
  metric: test/sampled/mrr
  direction: higher
- claim: Similarity negatives beat Bernoulli ones on FB15k-237 v1
  data: fb237-v1
  shared: model=snri
  arm: negatives=similarity negatives.uniform_mix=0.0
  than: negatives=bernoulli
  metric: test/sampled/mrr
  direction: higher
- claim: Similarity negatives beat cached ones on FB15k-237 v1
  data: fb237-v1
  shared: model=snri
  arm: negatives=similarity negatives.uniform_mix=0.0
  than: negatives=nscaching
  metric: test/sampled/mrr
  direction: higher
- claim: k = 4 is the best of 2 to 5
  data: wn18rr-v3
  shared: model=snri negatives.uniform_mix=0.0
  arm: negatives.k=4
  than: negatives.k=2,3,5
  metric: test/sampled/mrr
  direction: higher
