"""The eyelid and the eye, which the cerebellum moves and learns from."""

from triloop.tasks.cerebellum.eyelid import with_eyelid

__all__ = ["with_eyelid"]
