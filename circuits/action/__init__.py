"""The actor, the planner and their arbiter."""

from triloop.circuits.action.actor import actor_critic
from triloop.circuits.action.parameters import ActorParameters

__all__ = ["ActorParameters", "actor_critic"]
