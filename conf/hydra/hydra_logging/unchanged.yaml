# Leaves Python's logging as the calling program set it up.
version: 1
incremental: true
