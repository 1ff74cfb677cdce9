# Every combination of the listed values.
name: grid
