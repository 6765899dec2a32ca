"""Experiments on the cerebellum."""
