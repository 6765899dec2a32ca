"""An actor learns which of two arms pays, and then the opposite. An unpaid test follows each."""

import xarray as xr

import triloop
from triloop.circuits import actor_critic
from triloop.experiment import Claim, Protocol, Trace, mean_within
from triloop.tasks.action import World, bandit


def experiment(naive):
    p = naive.parameters
    world = World(bandit(p.rich, p.poor), p)
    trials = [
        world.episode("acquisition") * p.trials,
        world.episode("test 1", bandit(0, 0), learning=False) * 50,
        world.episode("reversal", bandit(p.poor, p.rich)) * (2 * p.trials),
        world.episode("test 2", bandit(0, 0), learning=False) * 50,
    ]
    choice = naive.adapted(world.join).run(trials, {"choice": Trace("motor.action")})["choice"]
    return xr.Dataset({"chose_first_arm": choice.isel(time=0, drop=True) == 0})


def claims(data):
    share = data.chose_first_arm.groupby("kind").mean()
    change = share.sel(kind="test 1") - share.sel(kind="test 2")
    expected = "from one test to the other, choices of the first arm fall by 0.6 or more"
    return [Claim.of("reverses", expected, mean_within(change, low=0.6), control="no-learning")]


circuit = actor_critic(features=1, actions=2, habit="values", actor_rate=0.2, habit_gain=5)
protocol = Protocol.of(
    "reversal-learning",
    circuit,
    experiment,
    claims=claims,
    subjects=20,
    trials=100,
    rich=0.8,
    poor=0.2,
)

if __name__ == "__main__":
    triloop.main(protocol)
