"""Reference values for the ACDC loop, in ms unless named otherwise.

They come from the program and the trained weights that accompany Calderon, Verguts & Frank
(2022). Figures draw them and claims are judged by them. No simulation reads them.
"""

FIRST_TRIALS = [29, 778, 869, 900, 1601, 1676]
"""The first trial in which each action came within 10 ms of its target."""
GO_ACTION_WEIGHTS = [2.294, 12.66, 3.389, 1.642, 10.79, 3.412]
SHIFTED = {1: [98, 149, 298, 587, 644, 787], -1: [299, 350, 495, 784, 841, 984]}
"""Onsets by the sign of an input to the first Go unit that lasts 100 ms."""
RESCALED = {0.9: [223, 278, 438, 763, 824, 980], 1.2: [164, 209, 336, 572, 622, 744]}
"""Onsets by gain."""
RATIO_SUM = (7.5, 0.12)
"""Mean and spread over gains of the sum of each interval's ratio to the one before."""
IN_RHYTHM = [280, 302, 454, 556, 602, 854]
SUSTAINED = {"transient": 132, "weak": 268}
"""Duration of the manipulated action."""
