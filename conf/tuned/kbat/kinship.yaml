auxiliary: all
