"""Circuits coupled in one network. These are hypotheses of this project."""
