# How far the similarity sampler looks.
shared: +experiment=snri_wn18rr data=wn18rr-v3 negatives.uniform_mix=0.0 seed=0,1,2
studies:
  - negatives.k=2,3,4,5
