"""Decision tasks, and the world in which an actor meets them."""

from triloop.tasks.action.decisions import DecisionTask, bandit
from triloop.tasks.action.grids import grid
from triloop.tasks.action.world import World

__all__ = ["DecisionTask", "World", "bandit", "grid"]
