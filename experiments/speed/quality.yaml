# Line of the plot -> data -> recipes. A line takes each MRR from the recipe that has it soonest.
# These are the runs of quality_search.csv that were first to some level.

# Overrides of the command, with S. for model.stages.train.
kgbench:
  codex-s:
    - model=distmult model.width=192 model.n3=0.01 S.network.encoder.spread=0.03 S.by_query=true S.lr_schedule=linear S.lr=0.25 S.epochs=3 S.batch_size=1024 negatives=loguniform negatives.n=256
    - model=distmult model.width=256 model.n3=0.02 S.network.encoder.spread=0.03 S.by_query=true S.lr_schedule=linear S.lr=0.25 S.epochs=4 S.batch_size=1024 negatives=loguniform negatives.n=512 S.network_lr=0.12
    - model=distmult model.width=256 model.n3=0.02 S.network.encoder.spread=0.03 S.by_query=true S.lr_schedule=linear S.lr=0.25 S.epochs=5 S.batch_size=1024 negatives=all S.network_lr=0.12
    - model=complex model.width=256 model.n3=0.02 S.network.encoder.spread=0.03 S.by_query=true S.lr_schedule=linear S.lr=0.25 S.epochs=7 S.batch_size=1024 negatives=all model.relation_loss=0
    - model=complex model.width=768 model.n3=0.03 S.network.encoder.spread=0.03 S.by_query=true S.lr_schedule=linear S.lr=0.2 S.epochs=10 S.batch_size=1024 negatives=all model.relation_loss=0
  fb15k-237:
    - model=distmult model.width=128 model.n3=0.02 S.network.encoder.spread=0.01 S.by_query=true S.lr_schedule=linear S.lr=0.15 S.epochs=1 S.batch_size=1024 negatives=loguniform negatives.n=512
    - model=distmult model.width=128 model.n3=0.025 S.network.encoder.spread=0.01 S.by_query=true S.lr_schedule=linear S.lr=0.2 S.epochs=2 S.batch_size=2048 negatives=loguniform negatives.n=512
    - model=distmult model.width=128 model.n3=0.03 S.network.encoder.spread=0.01 S.by_query=true S.lr_schedule=linear S.lr=0.2 S.epochs=2 S.batch_size=2048 negatives=loguniform negatives.n=1024
    - model=distmult model.width=256 model.n3=0.04 S.network.encoder.spread=0.01 S.by_query=true S.lr_schedule=linear S.lr=0.15 S.epochs=4 S.batch_size=2048 negatives=loguniform negatives.n=1024
    - model=distmult model.width=256 model.n3=0.03 S.lr=0.2 S.lr_schedule=linear S.epochs=8 S.batch_size=4096 negatives=loguniform negatives.n=512
    - model=distmult model.width=384 model.n3=0.03 S.lr=0.15 S.lr_schedule=linear S.epochs=12 S.batch_size=4096 negatives=loguniform negatives.n=768
kgbench-hybrid:
  codex-s:
    - model=hybrid

# The keys of Recipe in quality_pykeen.py. The extended line has a loss that PyKEEN lacks.
pykeen:
  codex-s:
    - seconds=20 n3=0.02 relation_weights=true lr=0.2 batch=512
    - seconds=20 n3=0.02 relation_weights=true
    - seconds=20 n3=0.05 relation_weights=true
    - seconds=90 width=512 n3=0.02 relation_weights=true lr=0.2 batch=1024 decay=0.97
  fb15k-237:
    - seconds=70 width=128 n3=0.02 lr=0.2 relation_weights=true
    - seconds=1100 width=256 n3=0.04 dropout=0.1 lr=0.25 relation_weights=true batch=1024 decay=0.9
pykeen-extended:
  codex-s:
    - seconds=20 n3=0.02 answers=1
    - seconds=20 n3=0.02 answers=1 lr=0.2 batch=512
    - seconds=90 width=512 n3=0.02 answers=1 lr=0.2 batch=1024 decay=0.97
  fb15k-237:
    - seconds=70 width=128 n3=0.02 lr=0.2 answers=1
    - seconds=70 width=128 n3=0.05 lr=0.3 answers=1
    - seconds=70 width=256 n3=0.05 lr=0.2 answers=1 batch=512
    - seconds=330 width=256 n3=0.05 lr=0.15 answers=1 batch=512 decay=0.95
    - seconds=650 width=256 n3=0.04 dropout=0.2 relation_dropout=0.1 lr=0.15 answers=1 batch=1024
