# The claims of the k-order paper, on the `quick` recipes. The sweeps kbat_* run their arms; docs/sweeps.md has the format.
- claim: The k-order encoder beats KBAT on NELL-995
  data: nell-995
  arm: model=korder
  than: model=kbat
  metric: test/seen/mrr
  direction: higher
- claim: The k-order encoder beats k = 1 on NELL-995
  data: nell-995
  shared: model=korder
  arm: model.k=4
  than: model.k=1
  metric: test/seen/mrr
  direction: higher
- claim: The k-order encoder beats KBAT on Kinship, in Hits@3
  data: kinship
  arm: model=korder
  than: model=kbat
  metric: test/hits@3
  direction: higher
- claim: The k-order encoder beats k = 1 on Kinship, in Hits@3
  data: kinship
  shared: model=korder
  arm: model.k=4
  than: model.k=1
  metric: test/hits@3
  direction: higher
- claim: k = 4 is the best of 1 to 6
  data: nell-995
  shared: model=korder
  arm: model.k=4
  than: model.k=1,2,3,5,6
  metric: test/seen/mrr
  direction: higher
- claim: b = 5 is the best of 3 to 9
  data: nell-995
  shared: model=korder
  arm: model.b=5
  than: model.b=3,4,6,7,8,9
  metric: test/seen/mrr
  direction: higher
- claim: Choosing k and b by density helps
  data: nell-995
  shared: model=korder
  arm: model.density=true
  than: model.density=false
  metric: test/seen/mrr
  direction: higher
- claim: It classifies triples better than KBAT and ConvKB
  data: nell-995
  arm: model=korder
  than: model=kbat,convkb
  metric: test/classification/accuracy
  direction: higher
