"""Hydra configuration groups, installed as the package `kgbench_conf`."""
