# The claims of DSKG. docs/sweeps.md has the format. NRE is DSKG's own checkpoint, ranked without enhancement.
- &dskg
  claim: Even NRE beats G2 and G4
  headline: DSKG's own cells against shared ones
  data: fb15k-237
  shared: >-
    model=dskg schedule=paper model.width=96 model.stages.train.batch_size=1024 model.stages.train.epochs=6
    model.stages.train.validate_every=1 model.stages.train.patience=null model.stages.train.lr=0.02
    model.stages.train.network_lr=0.003 model.stages.train.lr_halves_every=2
  note: >-
    Five trials of DSKG itself on validation chose the rates, which if anything favours it. G4 learns more slowly, and
    has no long run of its own, so its deficit may be the short schedule's.
  arm: model.ablation=none
  than: model.ablation=g2,g4
  metric: unenhanced/mrr
  than_metric: mrr
  direction: higher
  control: model.ablation=g2
  longer: model.stages.train.epochs=18 model.stages.train.lr_halves_every=6
- &plain {<<: *dskg, claim: DSKG beats NR, than: model.ablation=nr, metric: mrr, than_metric: null, headline: null}
- &worst {<<: *plain, claim: NS is worst, arm: model.ablation=ns, than: "model.ablation=none,g2,g4,nr", direction: lower}
- &deep {<<: *plain, claim: G2 beats G4, arm: model.ablation=g2, than: model.ablation=g4}
- &enhanced
  <<: *plain
  claim: Enhancement raises the MRR, so DSKG beats NRE
  than: model.ablation=none
  than_metric: unenhanced/mrr
- &mr {<<: *enhanced, claim: Enhancement lowers the mean rank, metric: mr, than_metric: unenhanced/mr, direction: lower}
- <<: *mr
  claim: It does so early in training too
  arm: &early model.ablation=none model.stages.train.epochs=1 model.stages.train.lr_halves_every=null
  than: *early
  hours: 0.05
- &beam
  <<: *plain
  claim: DSKG's first 100,000 triples are more precise than G2's and G4's
  than: model.ablation=g2,g4
  metric: beam/precision@100000
- &beam_g2
  <<: *beam
  claim: G2's are more precise than G4's
  arm: model.ablation=g2
  than: model.ablation=g4

# These are about the paper's absolute scores, so they need its size.
- &size
  claim: DSKG reaches an MRR of about 0.34, taken as above 0.33
  data: fb15k-237
  shared: schedule=paper
  arm: &twenty model=dskg model.stages.train.epochs=20
  than: 0.33
  metric: mrr
  direction: higher
  hours: 6
- <<: *size
  claim: Its first 100,000 triples are at least nine tenths as precise as the published 0.47
  than: 0.47
  metric: beam/precision@100000
  by: -10%
- &conve
  <<: *size
  claim: DSKG beats ConvE in all four metrics
  than: model=conve model.stages.train.epochs=60
  metric: [mrr, mr, hits@1, hits@10]
  direction: better
  hours: 45
- <<: *conve
  claim: Its cascade Hits@10 is no more than 0.01 below ConvE's ordinary Hits@10
  metric: cascade/hits@10
  than_metric: hits@10
  by: -0.01
- {<<: *size, claim: Tuned ComplEx-N3 is stronger, arm: model=complex schedule=quick, than: *twenty, hours: 7}

# The order again, under a recipe that learns more in a third of the time.
- <<:
    - &lighter
      shared: >-
        model=dskg schedule=paper model.width=128 model.stages.train.batch_size=1024 model.stages.train.epochs=7
        model.stages.train.validate_every=1 model.stages.train.patience=null model.stages.train.lr=0.02
        model.stages.train.network_lr=0.003 model.stages.train.lr_halves_every=2 model.dropout=0.2 model.together=4
        negatives.n=1024
      note: >-
        Five trials of DSKG itself on validation chose these settings, which if anything favours it, and G4 has no
        long run of its own. At this width the paper's dropout underfits. Fewer negatives, and one pass for up to four
        answers of a query, make an epoch much cheaper.
      longer: model.stages.train.epochs=21 model.stages.train.lr_halves_every=6
      headline: null
    - *dskg
- <<: [*lighter, *plain]
- <<: [*lighter, *worst]
- <<: [*lighter, *deep]
- <<: [*lighter, *enhanced]
- <<: [*lighter, *beam]

- {<<: *beam, data: fb15k, note: null, hours: 3}
- {<<: *beam_g2, data: fb15k, note: null, hours: 2}
- {<<: *beam, data: wn18, note: null, hours: 1}
- {<<: *beam_g2, data: wn18, note: null, hours: 0.7}
