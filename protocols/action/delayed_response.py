"""Three tasks in turn, of which the last needs the memory of a cue (Schultz et al. 1993).

A light marks the left or the right lever, a trigger allows the reach, and the right reach pays.
The light comes with the trigger, then before it and stays on, and last goes out before it.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import xarray as xr
from brian2 import ms

from triloop.circuits import Circuit, Pathway, Population, Wire, pairs, ports
from triloop.circuits.striatum.critic import MEMORY
from triloop.experiment import (
    HZ,
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    OURS,
    Claim,
    Cohort,
    Control,
    Final,
    Protocol,
    Trace,
    TrialCount,
    mean_within,
    parameter,
)
from triloop.figures.action.delayed_response import draw
from triloop.protocols.action.common import DecisionParameters, circuit_of, in_its_world, world_of
from triloop.tasks.action import arena, levers
from triloop.tasks.action.decisions import DecisionTask
from triloop.tasks.action.world import DOPAMINE, RETURN, STEPS

SCHULTZ = "Schultz, Apicella & Ljungberg (1993)"
LEARNING_TRIALS, ESTABLISHED_TRIALS = 20, 100


class DelayedResponseParameters(DecisionParameters):
    trials: TrialCount = parameter(400, "number of trials of each of the three tasks", OURS, ge=1)
    delay_steps: int = parameter(
        3, "number of decisions between the cue and the trigger", OURS, ge=1, le=100
    )

    def decision_task(self) -> DecisionTask:
        return _tasks(self.delay_steps)[0]

    def unused(self, continued: bool) -> dict[str, str]:
        """Dopamine is reported in Hz."""
        return {k: why for k, why in super().unused(continued).items() if k != "dopamine_baseline"}


_tasks = cache(levers.spatial_tasks)


def circuit(p: DelayedResponseParameters) -> Circuit[DelayedResponseParameters]:
    """With a unit for each side, which the cue latches on and cortex then shows."""
    memory = Population("memory", 2, "held : 1", "held", ports("inhibition"), each_step=MEMORY)
    memory = replace(memory, before_trial="held = 0")
    sides = np.arange(2)
    return circuit_of(p).with_parts(
        memory,
        Pathway("cue_memory", "cortex", "memory.stimulus", 2.0, pairs(levers.CUE + sides, sides)),
        Pathway(
            "memory_cortex", "memory", "cortex.excitation", 0.7, pairs(sides, levers.HELD + sides)
        ),
        before="cortex",
    )


def with_levers(circuit: Circuit[DelayedResponseParameters]) -> Circuit:
    return in_its_world(circuit).with_parts(Wire(arena.OVER, "memory.inhibition"))


def experiment(naive: Cohort[DelayedResponseParameters]) -> xr.Dataset:
    p, world = naive.parameters, world_of(naive.parameters)
    stages = zip(levers.STAGES, _tasks(p.delay_steps), strict=True)
    trials = [world.episode(stage, task) * p.trials for stage, task in stages]
    record: dict[str, Final | Trace] = {
        "correct": Final(RETURN),
        "steps": Final(STEPS),
        "dopamine": Trace(DOPAMINE, cells=[0]),
    }
    groups = naive.adapted(with_levers).split(memory={"intact": None, "lost": {"memory.intact": 0}})
    training = groups.run(trials, record, every=p.td_step)
    training.cohort.sel(memory="intact").keep("the intact group", schedule_restarts=True)

    gain, rest = (training.parameter(f"dopamine_{it}") for it in ("gain", "baseline"))
    burst = (training["dopamine"] * gain - rest).sel(memory="intact").values
    last = training["steps"].sel(memory="intact").values.astype(int)
    at_reward = np.take_along_axis(burst, last[..., None], axis=2)[..., 0]
    correct, forgetful = training.values("correct").astype(int).swapaxes(0, 1)
    course = ("subject", "trial")
    return xr.Dataset(
        {
            "stage": ("trial", np.repeat(levers.STAGES, p.trials)),
            "correct": (course, correct),
            "correct_without_memory": (course, forgetful),
            "cue_response": (course, burst[..., 0], HZ),
            "reward_response": (course, np.where(correct > 0, at_reward, np.nan), HZ),
        },
        coords={"trial": 1 + np.arange(3 * p.trials)},
    )


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=SCHULTZ, control=NO_LEARNING, tolerates={"dt", "delay_steps"})
    within_stage = (data.trial - 1) % (data.sizes["trial"] // 3)
    early = data.isel(trial=within_stage < LEARNING_TRIALS)
    late = data.isel(trial=within_stage > within_stage.max() - ESTABLISHED_TRIALS)
    learning = early.reward_response.mean("trial")
    learning = learning.where(learning > 0)
    final = late.isel(trial=late.stage == levers.STAGES[-1])
    accuracy = final.correct.mean("trial")
    return [
        claim(
            "performs",
            "the last 100 delayed responses are at least 90% correct",
            mean_within(accuracy, low=0.9),
            control="no-memory",
        ),
        claim(
            "reward-response-fades",
            "in the tasks' last 100 trials it is under half of that in their first 20",
            mean_within(late.reward_response.mean("trial") / learning, high=0.5),
        ),
        claim(
            "cue-response-stays",
            "in those last trials, the cue's response is at least that of the early rewards",
            mean_within(late.cue_response.mean("trial") / learning, low=1),
        ),
        claim(
            "needs-memory",
            "subjects that are right with memory are within 0.07 of chance without it",
            mean_within(
                final.correct_without_memory.mean("trial").where(accuracy > 0.75), 0.43, 0.57
            ),
            source=OURS,
        ),
    ]


protocol = Protocol(
    "delayed-response",
    DelayedResponseParameters,
    presets={"rate": {"dt": 500 * ms}},
    circuit=circuit,
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls={
        **NO_LEARNING_CONTROL,
        "no-memory": Control("Nothing holds the cue.", lesions=("memory",)),
    },
    quick={"rate": {"trials": 120}},
    subjects=12,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
