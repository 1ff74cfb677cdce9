# The k-order encoder with the two departures of docs/kbat.md, which let it learn after TransE.
shared: >-
  +experiment=kbat_nell seed=0,1,2 model.reverse_edges=true model.residual=concatenated model.width=256 model.rho=0.25
  model.stages.encoder.network.encoder.dropout=0.1 model.stages.encoder.batch_size=4096 model.stages.encoder.epochs=4
  model.stages.encoder.loss.temperature=1.6 model.stages.encoder.lr=0.003 model.stages.encoder.network_lr=0.003
  model.stages.encoder.lr_halves_every=1 model.stages.convkb.epochs=1 model.stages.convkb.loss.temperature=2.8
  model.stages.convkb.lr=1e-5
studies:
  - model.k=1,4
