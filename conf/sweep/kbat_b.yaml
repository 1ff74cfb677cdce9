# Entities kept per order.
shared: +experiment=kbat_nell seed=0,1,2
studies:
  - model.b=3,4,5,6,7,8,9
