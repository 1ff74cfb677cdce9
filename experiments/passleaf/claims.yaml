# The claims of PASSLEAF. docs/sweeps.md has the format.
- &nl
  claim: The pool beats no pool and no semi-supervision, in the error on facts
  headline: The pool against no pool and no semi-supervision
  data: nl27k
  shared: >-
    model=passleaf schedule=paper model.width=64 model.stages.train.batch_size=2048 model.stages.train.lr=0.02
    model.stages.train.epochs=24 model.stages.train.validate_every=1 model.stages.train.lr_halves_every=8
    negatives.fill_from=4 negatives.use_after=6 negatives.ramp=0.125 negatives.capacity=2000000
  note: >-
    The rate and the batch were chosen from two trials on each graph's validation facts, all but one without
    semi-supervision. The pool's schedule and size shrink with the run.
  arm: negatives.max_share=0.8
  than: [negatives.capacity=step, negatives.max_share=0.0]
  metric: mse
  direction: lower
  control: negatives.max_share=0.0
  longer: model.stages.train.epochs=96 model.stages.train.lr_halves_every=32
- &ppi {<<: *nl, data: ppi5k}
- <<:
    - &whole
      claim: With the paper's whole capacity, the pool beats no pool
      note: The arm with the whole capacity was added after a first look, as a smaller pool holds fresher labels.
      arm: negatives.capacity=10000000
      than: negatives.capacity=step
      headline: null
    - *nl
- <<: [*whole, *ppi]
- <<:
    - &sooner
      claim: The pool reaches a given validation error over an epoch sooner than either
      note: >-
        The given error is an MSE of 0.033 on NL27k and 0.0038 on PPI5k. A run that never reaches it counts as 25
        epochs.
      metric: valid/epochs_to_error
      by: 1
      headline: null
    - *nl
- <<: [*sooner, *ppi]
- <<:
    - &fifth
      claim: Semi-supervision lowers the error on facts by over a fifth
      than: negatives.max_share=0.0
      by: 20%
      headline: null
    - *nl
- <<: [*fifth, *ppi]
- <<:
    - &barely
      claim: It barely raises the error on false triples, taken as by under a third
      than: negatives.max_share=0.0
      metric: neg_mse
      by: -33%
      headline: null
    - *nl
- <<: [*barely, *ppi]
- <<:
    - &ranks
      claim: It improves every ranking metric
      than: negatives.max_share=0.0
      metric: [wmrr, raw/wmr, raw/whits@20, ndcg]
      direction: better
      headline: null
    - *nl
- <<: [*ranks, *ppi]
- <<:
    - &nopool
      claim: Without the pool, it still beats no semi-supervision
      arm: negatives.capacity=step
      than: negatives.max_share=0.0
      headline: null
    - *nl
- <<: [*nopool, *ppi]
- <<:
    - &worst
      claim: Without any label 0, the error on facts falls
      arm: negatives.max_share=1.0
      than: negatives.max_share=0.8
      hours: 0.05
      headline: null
    - *nl
- <<: [*worst, *ppi]
- <<:
    - &trade
      claim: Without any label 0, the error on false triples rises
      arm: negatives.max_share=1.0
      than: negatives.max_share=0.8
      metric: neg_mse
      direction: higher
      hours: 0.05
      headline: null
    - *nl
- <<: [*trade, *ppi]

# Each pair is asked about the facts at least that sure.
- &cut
  claim: PASSLEAF outranks ordinary ComplEx trained on facts from 0.3
  data: nl27k
  shared: >-
    schedule=paper model.width=64 model.stages.train.batch_size=2048 model.stages.train.lr=0.02
    model.stages.train.epochs=24 model.stages.train.validate_every=1 model.stages.train.lr_halves_every=8
  note: >-
    Ordinary ComplEx has the logistic loss and as many negatives. It has PASSLEAF's width, schedule and rate, and no
    trials of its own.
  arm: model=passleaf negatives.fill_from=4 negatives.use_after=6 negatives.ramp=0.125 negatives.capacity=2000000
  than: >-
    data.min_confidence=0.3 model=complex negatives=uniform negatives.n=20 model.reciprocal=false model.n3=0
    model.stages.train.shared_negatives=null model.stages.train.loss.name=logistic model.stages.train.optimiser=adam
  metric: from_0.3/raw/mrr
  than_metric: raw/mrr
  direction: higher
  longer: model.stages.train.epochs=96 model.stages.train.lr_halves_every=32
  hours: 0.1
- &cut5
  <<: *cut
  claim: PASSLEAF outranks ordinary ComplEx trained on facts from 0.5
  than: >-
    data.min_confidence=0.5 model=complex negatives=uniform negatives.n=20 model.reciprocal=false model.n3=0
    model.stages.train.shared_negatives=null model.stages.train.loss.name=logistic model.stages.train.optimiser=adam
  metric: from_0.5/raw/mrr
- &cut7
  <<: *cut
  claim: PASSLEAF outranks ordinary ComplEx trained on facts from 0.7
  than: >-
    data.min_confidence=0.7 model=complex negatives=uniform negatives.n=20 model.reciprocal=false model.n3=0
    model.stages.train.shared_negatives=null model.stages.train.loss.name=logistic model.stages.train.optimiser=adam
  metric: from_0.7/raw/mrr
- {<<: *cut, data: ppi5k}
- {<<: *cut5, data: ppi5k}
- {<<: *cut7, data: ppi5k}

- {<<: *nl, data: cn15k, headline: null, note: null, hours: 0.3}
- <<: [{data: cn15k, note: null, hours: 0.2}, *ranks, *nl]
- <<: [{data: cn15k, note: null, hours: 0.2}, *trade, *nl]
