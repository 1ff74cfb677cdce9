"""Negative samplers, one Lightning callback each."""
