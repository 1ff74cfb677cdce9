# Not tuned: FB15k-237's.
defaults:
  - /tuned/dskg/by_data/quick/fb15k-237@_here_
