"""Figures of the experiments on the cerebellum."""
