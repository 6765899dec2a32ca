"""The critic's synapses against exact results of temporal-difference learning.

One time step is one transition. Rewards are scaled down so that dopamine never reaches its
floor, and the weights are scaled back up.
"""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Hz, ms

from triloop.circuits import Circuit, Pathway, Wire
from triloop.circuits.striatum.critic import anatomy
from triloop.experiment import (
    HZ,
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    OURS,
    PERCENT,
    Array,
    Claim,
    Cohort,
    Control,
    Protocol,
    Stream,
    Trace,
    Trial,
    each_its_own,
    mean_within,
    side_by_side,
)
from triloop.figures.striatum.td_prediction import draw
from triloop.protocols.striatum.chain_parameters import SAMPLES, SUTTON, PredictionParameters
from triloop.tasks.striatum.chains import TERMINAL, Chain, Walk, corridor, random_chain, world

WEIGHTS, STEP_SIZE = "corticostriatal.w", "corticostriatal.learning"
COURSE = {"weights": Trace(WEIGHTS, dim="feature")}
LAMBDAS = [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0]
SCHEDULES = ["constant", "diminishing", "unscaled rewards"]


Critics = Cohort[PredictionParameters]


def with_chain(features: Array, circuit: Circuit) -> Circuit:
    """`features` has a row for each state."""
    return circuit.with_parts(
        *world(len(features)),
        Pathway("senses", "place", "cortex.excitation", features, transmits="here"),
        Pathway("pay", "events", "reward.stimulus", 1.0, transmits="payoff"),
        Pathway("restart", "events", "cortex.episode_start", 1.0, transmits="starts"),
        Wire("dopamine.activity", "events.watched"),
    )


def walking(walk: Walk, reward_scale: float, step_size: Any = 1.0) -> Trial:
    streams = walk.as_drive(reward_scale) | {STEP_SIZE: np.broadcast_to(step_size, walk.state.size)}
    return Trial("walk", *(Stream(target, values) for target, values in streams.items()))


def experiment(naive: Critics) -> xr.Dataset:
    p, parts = naive.parameters, (_any_chain, _two_states, _random_walk, _two_policies, _off_policy)
    found, critics = zip(*(part(naive) for part in parts), strict=True)
    data = xr.merge(found, combine_attrs="no_conflicts")
    floors = [it.value("events.lowest").values.reshape(data.sizes["subject"], -1) for it in critics]
    data["lowest_dopamine"] = (
        "subject",
        float(p.dopamine_gain / Hz) * np.hstack(floors).min(1),
        HZ,
    )
    error = data.chain_value.sel(schedule=SCHEDULES[2]) - data.chain_exact
    bias = float(error.mean() / abs(data.chain_exact).mean())
    if p.learning:
        naive.note(
            f"With rewards unscaled, dopamine's floor biases the chain's values by {bias:+.0%}."
        )
    if len(naive.circuit.timeline()) > 1:
        naive.note(
            "The walk through the chain is one trial, so a change from a later trial reaches it "
            "only in a continued run. The fixed examples keep their own discount, trace decay "
            "and learning rate."
        )
    return data.assign_attrs(transitions_before=_transitions_before(naive))


def _transitions_before(naive: Critics) -> int:
    """Those of the runs that this one continues. The steps go on diminishing from there."""
    if not (saved := naive.saved):
        return 0
    last, walks = saved.parameters["transitions"], int(saved.state.trials_done[0])
    return int(saved.data.attrs.get("transitions_before", (walks - 1) * last) + last)


def _diminishing(steps: int, states: int, done: int = 0) -> Array:
    """Their sum is infinite and that of their squares is not, as convergence requires."""
    return np.asarray((1 + (done + np.arange(steps)) / (250 * states)) ** -1.0)


def _fixed_example(naive: Critics, features: Array, value: float = 0, **parameters: Any) -> Critics:
    """Untrained critics with these parameters, whose weights all start at `value`."""
    parameters |= {"features": features.shape[1], "chain": ((0,),), "chain_rewards": (0,)}
    critics = naive.variant("the fixed examples", **parameters).adapted(
        partial(with_chain, features)
    )
    return critics.with_values({WEIGHTS: value * naive.parameters.reward_scale})


def _any_chain(naive: Critics) -> tuple[xr.Dataset, Critics]:
    p, critics = (
        naive.parameters,
        naive.adapted(partial(with_chain, np.eye(naive.parameters.features))),
    )
    chains = [
        Chain(np.array(p.chain), np.array(p.chain_rewards or ()))
        if p.chain
        else random_chain(subject.random("chain", renewed="never"), p.features)
        for subject in critics.subjects
    ]
    walks = [
        chain.walk(it.random(f"walk {it.trials_done}", renewed="with the seed"), p.transitions)
        for chain, it in zip(chains, critics.subjects, strict=True)
    ]
    sizes = partial(_diminishing, p.transitions, p.features)
    trials = (
        [walking(walk, p.reward_scale) for walk in walks],
        [walking(walk, p.reward_scale, sizes(_transitions_before(naive))) for walk in walks],
        [walking(walk, 1, sizes()) for walk in walks],
    )
    stride = p.transitions // SAMPLES
    walked = critics.split([SCHEDULES[1]], schedule=SCHEDULES).run(
        dict(zip(SCHEDULES, map(each_its_own, trials), strict=True)), COURSE, every=stride * p.dt
    )
    saved = walked.cohort.sel(schedule=SCHEDULES[1])
    saved.keep("the chain with diminishing steps", schedule_restarts=True)
    course = walked.values("weights")[:, :, 0] / p.reward_scale
    course[:, 2] *= p.reward_scale
    exact = np.array([chain.values(p.discount) for chain in chains])
    size = np.maximum(np.abs(exact).max(axis=1), 1e-300)[:, None, None]
    error = 100 * np.sqrt(((course - exact[:, None, None]) ** 2).mean(axis=-1)) / size
    data = xr.Dataset(
        {
            "chain_exact": (("subject", "chain_state"), exact),
            "chain_value": (("subject", "schedule", "chain_state"), course[:, :, -1]),
            "chain_error": (("subject", "schedule", "transition"), error, PERCENT),
        },
        coords={"schedule": SCHEDULES, "transition": stride * (1 + np.arange(course.shape[2]))},
    )
    return data, walked.cohort.sel(schedule=SCHEDULES[:2])


def _two_states(naive: Critics) -> tuple[xr.Dataset, Critics]:
    """A and B alternate, and leaving A pays 1."""
    scale = naive.parameters.reward_scale
    chain = Chain(np.array([[0.0, 1], [1, 0]]), np.array([1.0, 0]), first_state=0)
    critics = _fixed_example(naive, np.eye(2), discount=0.5, trace_decay=0, learning_rate=0.5)
    walked = critics.run(lambda it: walking(chain.walk(it.random("AB"), 201), scale), COURSE)
    course = walked.values("weights")[:, 0] / scale
    data = xr.Dataset(
        {
            "ab_value": (("subject", "ab_transition", "ab_state"), course),
            "ab_exact": ("ab_state", chain.values(0.5)),
        },
        coords={"ab_transition": np.arange(201), "ab_state": ["A", "B"]},
    )
    return data, walked.cohort


def _random_walk(naive: Critics) -> tuple[xr.Dataset, Critics]:
    """Each set of 10 walks is shown again and again, with small steps, until learning settles."""
    p = naive.parameters
    chain = corridor(5, rightward=0.5, left_exit=True, first_state=2)
    generators = [subject.random("walks") for subject in naive.subjects]
    sets = {
        k: each_its_own(
            [
                walking(chain.walk(rng, 2000, episodes=10), p.reward_scale) * 250
                for rng in generators
            ]
        )
        for k in range(p.sets)
    }
    example = partial(_fixed_example, naive, np.eye(5), 0.5, discount=1, learning_rate=0.008)
    by_decay = side_by_side(trace_decay={it: example(trace_decay=it) for it in LAMBDAS})
    critics = by_decay.split(set=range(p.sets)).run(sets, label="random walks").cohort
    learned = critics.value(WEIGHTS).values / p.reward_scale
    errors = np.sqrt(((learned - chain.values(1)) ** 2).mean(axis=-1)).mean(axis=-1)
    data = xr.Dataset(
        {"walk_error": (("subject", "trace_decay"), errors)}, {"trace_decay": LAMBDAS}
    )
    return data, critics


def _two_policies(naive: Critics) -> tuple[xr.Dataset, Critics]:
    scale, steps = naive.parameters.reward_scale, 100_000
    policies = {
        "optimal": corridor(6, 1.0, left_exit=False),
        "poor": corridor(6, 0.4, left_exit=False),
    }
    generators = [subject.random("corridor") for subject in naive.subjects]
    walks = {
        policy: each_its_own(
            [walking(chain.walk(rng, steps), scale, _diminishing(steps, 6)) for rng in generators]
        )
        for policy, chain in policies.items()
    }
    untrained = _fixed_example(naive, np.eye(6), discount=0.9, trace_decay=0, learning_rate=0.1)
    critics = untrained.split(policy=list(policies)).run(walks).cohort
    data = xr.Dataset(
        {
            "policy_value": critics.value(WEIGHTS, "position") / scale,
            "policy_exact": (("policy", "position"), [it.values(0.9) for it in policies.values()]),
        },
        coords={"position": 1 + np.arange(6)},
    )
    return data, critics


def _off_policy(naive: Critics) -> tuple[xr.Dataset, Critics]:
    """Two states share one weight, as w and 2w, and nothing pays. Off policy, the second is
    reached and never left, so the critic keeps chasing its own estimate."""
    p, episodes, features = naive.parameters, 40, np.array([[1.0], [2.0]])
    critics = _fixed_example(naive, features, 1, discount=0.9, trace_decay=0, learning_rate=0.1)
    walked = {}
    for sampling, episode in {"on policy": [0, 1, TERMINAL], "off policy": [0, 1]}.items():
        state = np.tile(episode, episodes)
        trial = walking(Walk(state, np.zeros(state.size), state == 0), p.reward_scale)
        walked[sampling] = critics.run(trial, COURSE, every=len(episode) * p.dt)
    course = np.stack([it.values("weights")[:, 0, :, 0] for it in walked.values()], axis=1)
    data = xr.Dataset(
        {"shared_weight": (("subject", "sampling", "episode"), course / p.reward_scale)},
        coords={"sampling": list(walked), "episode": 1 + np.arange(episodes)},
    )
    return data, side_by_side(sampling={name: it.cohort for name, it in walked.items()})


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(
        Claim.of,
        source="closed form",
        control=NO_LEARNING,
        tolerates={"dt", "chain", "chain_rewards", "features", "discount", "from"},
    )
    wanted = xr.DataArray([[1 / 2, 1 / 8], data.ab_exact], dims=("ab_transition", "ab_state"))
    ab_error = abs(data.ab_value.isel(ab_transition=[2, -1]) - wanted).max(
        ("ab_transition", "ab_state")
    )
    late = data.chain_error.isel(transition=slice(-SAMPLES // 4, None)).mean("transition")
    constant, diminishing = (late.sel(schedule=name) for name in SCHEDULES[:2])
    policy_error = abs(data.policy_value - data.policy_exact).max(("policy", "position"))
    on, off = (data.shared_weight.isel(episode=-1, sampling=k) for k in (0, 1))
    return [
        claim(
            "exact-example",
            "A and B are worth 1/2 and 1/8 after two transitions, and 4/3 and 2/3 in the end, "
            "to within 1e-9",
            mean_within(ab_error, high=1e-9),
        ),
        claim(
            "bellman",
            "with diminishing steps, the values end within 2% of Bellman's solution",
            mean_within(data.chain_error.sel(schedule=SCHEDULES[1]).isel(transition=-1), high=2),
        ),
        claim(
            "step-size",
            "constant steps leave at least twice that error",
            mean_within(constant / diminishing.where(diminishing > 0), low=2),
            tolerates={"dt", "features", "from"},
        ),
        claim(
            "random-walk",
            "the error at λ = 1 exceeds that at every lower λ by 0.005 or more",
            mean_within(
                data.walk_error.sel(trace_decay=1) - data.walk_error[:, :-1].max("trace_decay"),
                low=0.005,
            ),
            source=SUTTON,
        ),
        claim(
            "values-of-the-policy",
            "each value is within 0.03 of that of the policy followed, poor or optimal",
            mean_within(policy_error, high=0.03),
        ),
        claim(
            "off-policy-diverges",
            "a shared weight that fades on policy grows more than tenfold off policy",
            mean_within(off.where(abs(on) < 0.01), low=10),
            source="Tsitsiklis & Van Roy (1997)",
        ),
        claim(
            "floor-not-reached",
            "dopamine stays above 1 Hz throughout these runs",
            mean_within(data.lowest_dopamine, low=1),
            source=OURS,
            kind="built in",
            control="unscaled",
        ),
    ]


protocol = Protocol(
    "td-prediction",
    PredictionParameters,
    presets={
        "rate": {
            "dt": 100 * ms,
            **dict.fromkeys(("td_step", "tau_synapse", "tau_release")),
            "discount": 0.9,
            "trace_decay": 0,
            "traces": "accumulating",
        }
    },
    circuit=lambda p: Circuit(p, anatomy),
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls={
        **NO_LEARNING_CONTROL,
        "unscaled": Control(
            "Rewards are large enough to reach dopamine's floor.", {"reward_scale": 1}
        ),
    },
    quick={"rate": {"sets": 5, "transitions": 50_000}},
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
