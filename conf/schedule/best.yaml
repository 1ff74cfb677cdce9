# @package _global_
# For the hybrid: about four times the work of quick. Other models keep their untuned defaults.
schedule:
  name: best
reranker:
  effort: 3.0
