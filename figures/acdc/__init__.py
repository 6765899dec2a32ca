"""Figures of the experiments on the ACDC loop."""
