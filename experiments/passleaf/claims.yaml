# The claims of PASSLEAF, on the `quick` recipes. The sweeps passleaf_* run their arms; docs/sweeps.md has the format.
- claim: Semi-supervision lowers the error on facts of NL27k
  data: nl27k
  shared: model=passleaf
  arm: negatives=pool
  than: negatives.max_share=0.0
  metric: test/mse
  direction: lower
- claim: Semi-supervision improves the ranks on NL27k
  data: nl27k
  shared: model=passleaf
  arm: negatives=pool
  than: negatives.max_share=0.0
  metric: test/wmrr
  direction: higher
- claim: The pool beats no pool on NL27k
  data: nl27k
  shared: model=passleaf
  arm: negatives=pool
  than: negatives.capacity=step
  metric: test/mse
  direction: lower
- claim: Without any label 0, the error on false triples of NL27k rises
  data: nl27k
  shared: model=passleaf
  arm: negatives.max_share=1.0
  than: negatives=pool
  metric: test/neg_mse
  direction: higher
- claim: Semi-supervision lowers the error on facts of PPI5k
  data: ppi5k
  shared: model=passleaf
  arm: negatives=pool
  than: negatives.max_share=0.0
  metric: test/mse
  direction: lower
- claim: Semi-supervision improves the ranks on PPI5k
  data: ppi5k
  shared: model=passleaf
  arm: negatives=pool
  than: negatives.max_share=0.0
  metric: test/wmrr
  direction: higher
- claim: The pool beats no pool on PPI5k
  data: ppi5k
  shared: model=passleaf
  arm: negatives=pool
  than: negatives.capacity=step
  metric: test/mse
  direction: lower
- claim: Without any label 0, the error on false triples of PPI5k rises
  data: ppi5k
  shared: model=passleaf
  arm: negatives.max_share=1.0
  than: negatives=pool
  metric: test/neg_mse
  direction: higher
