"""Figures of the experiments on the coupled circuits."""
