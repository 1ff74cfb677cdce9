# The width of embeddings and cells.
shared: +experiment=dskg_fb237 seed=0,1,2
studies:
  - model.width=64,128,256,512
