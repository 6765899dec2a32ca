"""Experiments on error-correction networks."""
