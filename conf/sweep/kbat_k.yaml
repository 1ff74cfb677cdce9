# Orders of neighbours.
shared: +experiment=kbat_nell seed=0,1,2
studies:
  - model.k=1,2,3,4,5,6
