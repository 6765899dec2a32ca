"""Experiments on choosing: the actor, the planner and their arbiter."""
