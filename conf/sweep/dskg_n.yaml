# Shared negatives.
shared: +experiment=dskg_fb237 seed=0,1,2
studies:
  - negatives.n=256,1024,4096
