# The k-order encoder beside its controls, and with the density rule. On NELL-995, korder alone has the departures
# of docs/kbat.md; experiments/kbat compares the papers' own encoders.
shared: +experiment=kbat_nell data=nell-995,kinship seed=0,1,2
studies:
  - model=korder,kbat,convkb
  - model.k=1
  - model.density=true
