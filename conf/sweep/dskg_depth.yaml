# Layers of cells.
shared: +experiment=dskg_fb237 seed=0,1,2
studies:
  - model.layers=1,2,3,4
