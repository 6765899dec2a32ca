"""Figures of the experiments on choosing between actions."""
