"""Graph indexes and samplers: arrays in, arrays out."""
