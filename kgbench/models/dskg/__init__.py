"""DSKG (Guo et al. 2018), and RSN, which extends it to paths."""
