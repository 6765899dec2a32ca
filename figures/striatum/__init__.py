"""Figures of the experiments on the critic and its dopamine."""
