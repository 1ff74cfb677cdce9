# Similarity negatives, pure and mixed, beside three other samplers.
shared: +experiment=snri_wn18rr data=wn18rr-v1,fb237-v1 seed=0,1,2
studies:
  - negatives=uniform,bernoulli,nscaching
  - negatives=similarity negatives.uniform_mix=0.0,0.9
