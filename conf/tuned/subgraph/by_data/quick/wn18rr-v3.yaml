defaults:
  - /tuned/subgraph/by_data/quick/wn18rr-v2@_here_
