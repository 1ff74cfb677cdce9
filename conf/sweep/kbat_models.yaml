# The k-order encoder beside its controls, and with the density rule.
shared: +experiment=kbat_nell data=nell-995,kinship seed=0,1,2
studies:
  - model=korder,kbat,convkb
  - model.k=1
  - model.density=true
