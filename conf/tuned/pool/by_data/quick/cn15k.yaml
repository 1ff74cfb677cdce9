max_share: 0.3
