name: typed
share: false  # each relation has its own candidates
