name: nscaching
share: false      # each query has its own cache
cache: 30         # entities per query
fresh: 30         # uniform ones that compete with them at each use
temperature: 2.0
