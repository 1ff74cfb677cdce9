# @package _global_
# Seconds; still learns a little. The values are in tuned/.
schedule:
  name: smoke
reranker:
  effort: 0.03
