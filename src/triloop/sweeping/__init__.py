"""A grid of runs: its points, their workers, and the one dataset that they make."""
