"""Figures of the experiments on the error-correction networks."""
