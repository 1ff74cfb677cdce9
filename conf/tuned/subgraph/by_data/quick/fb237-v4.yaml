defaults:
  - /tuned/subgraph/by_data/quick/fb237-v2@_here_
