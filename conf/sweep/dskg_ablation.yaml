# DSKG beside its five ablations, and ConvE.
shared: +experiment=dskg_fb237 seed=0,1,2
studies:
  - model.ablation=none,nre,g2,g4,nr,ns
  - model=conve
