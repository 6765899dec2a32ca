"""Timed sequences for the ACDC loop: their teacher, their training and their playback."""

from triloop.tasks.acdc.parameters import SequenceParameters
from triloop.tasks.acdc.teaching import play, playback, sequence_learner, train, with_teacher

__all__ = ["SequenceParameters", "play", "playback", "sequence_learner", "train", "with_teacher"]
