"""The critic's synapses against exact results of temporal-difference learning.

One time step is one transition. Rewards are scaled down so that dopamine never reaches its
floor, and the weights are scaled back up.
"""

from functools import partial

import numpy as np
import xarray as xr
from brian2 import Hz, ms

from triloop.circuits import Circuit
from triloop.circuits.striatum import anatomy
from triloop.core.claims import Claim, mean_within
from triloop.core.parameters import OURS
from triloop.core.protocol import NO_LEARNING, NO_LEARNING_CONTROL, Control, Protocol
from triloop.core.state import Array, State, Streams
from triloop.figures.td_prediction import draw
from triloop.protocols.setup import HZ, PERCENT, Findings, Setup
from triloop.protocols.striatum.bench import SAMPLES, SUTTON, WEIGHTS, Bench, PredictionParameters
from triloop.tasks.chains import TERMINAL, Chain, Walk, corridor, random_chain

LAMBDAS = [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0]
SCHEDULES = ["constant", "diminishing", "unscaled rewards"]


def experiment(setup: Setup) -> Findings:
    bench = Bench(setup)
    data, states = _any_chain(bench)
    for part in (_two_states, _random_walk, _two_policies, _off_policy):
        data = data.merge(part(bench))
    gain = float(setup.parameters.dopamine_gain / Hz)
    data["lowest_dopamine"] = ("subject", gain * np.min(bench.lowest, axis=0), HZ)
    bias = (data.chain_value.sel(schedule=SCHEDULES[2]) - data.chain_exact).mean() / abs(
        data.chain_exact
    ).mean()
    note = (
        f"With rewards unscaled, dopamine's floor biases the chain's values by {float(bias):+.0%}."
    )
    notes = [note] if setup.parameters.learning else []
    if len(setup.circuit.timeline()) > 1:
        notes.append(
            "The walk through the chain is one trial, so a change from a later trial reaches it "
            "only in a continued run. The fixed examples keep their own discount, trace decay "
            "and learning rate."
        )
    notes += setup.continuation("the chain with diminishing steps", schedule_restarts=True)
    return Findings(data.assign_attrs(transitions_before=_transitions_before(setup)), states, notes)


def _transitions_before(setup: Setup) -> int:
    """Those of the runs that this one continues. The steps go on diminishing from there."""
    if not setup.earlier:
        return 0
    last, walks = setup.earlier.parameters["transitions"], int(setup.earlier.state.trials_done[0])
    return int(setup.earlier.data.attrs.get("transitions_before", (walks - 1) * last) + last)


def _diminishing(steps: int, states: int, done: int = 0) -> Array:
    """Their sum is infinite and that of their squares is not, as convergence requires."""
    return np.asarray((1 + (done + np.arange(steps)) / (250 * states)) ** -1.0)


def _any_chain(bench: Bench) -> tuple[xr.Dataset, list[State]]:
    setup, p = bench.setup, bench.setup.parameters
    chains = [
        Chain(np.array(p.chain), np.array(p.chain_rewards))
        if p.chain
        else random_chain(rng, p.features)
        for rng in setup.generators("chain", from_birth=True)
    ]
    circuit = bench.wired(np.eye(len(chains[0].rewards)))
    simulator, states = setup.start(circuit, 4 * len(SCHEDULES) * p.transitions)
    fresh, stride = setup.newborn(circuit), p.transitions // SAMPLES
    starts, phases = [], []
    for k, (chain, state) in enumerate(zip(chains, states, strict=True)):
        walk = chain.walk(Streams(setup.seed, k)(f"walk {state.trials_done}"), p.transitions)
        sizes = partial(_diminishing, p.transitions, p.features)
        phase = partial(bench.phase, walk, each_step=[WEIGHTS], stride=stride)
        starts += [fresh[k], state, fresh[k]]
        phases += [
            phase(),
            phase(sizes(_transitions_before(setup))),
            phase(sizes(), scale=1),
        ]
    outcomes = simulator.run(starts, phases)
    bench.watch([state for n, state in enumerate(outcomes.states) if n % 3 != 2])
    course = bench.course(outcomes).reshape(setup.subjects, len(SCHEDULES), -1, p.features)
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
    return data, outcomes.states[1::3]


def _two_states(bench: Bench) -> xr.Dataset:
    """A and B alternate, and leaving A pays 1."""
    chain = Chain(np.array([[0.0, 1], [1, 0]]), np.array([1.0, 0]), first_state=0)
    circuit = bench.wired(np.eye(2), discount=0.5, trace_decay=0, learning_rate=0.5)
    phases = [
        bench.phase(chain.walk(rng, 201), each_step=[WEIGHTS])
        for rng in bench.setup.generators("AB")
    ]
    return xr.Dataset(
        {
            "ab_value": (
                ("subject", "ab_transition", "ab_state"),
                bench.course(bench.run(circuit, phases)),
            ),
            "ab_exact": ("ab_state", chain.values(0.5)),
        },
        coords={"ab_transition": np.arange(201), "ab_state": ["A", "B"]},
    )


def _random_walk(bench: Bench) -> xr.Dataset:
    """Each set of 10 walks is shown again and again, with small steps, until learning settles."""
    chain = corridor(5, rightward=0.5, left_exit=True, first_state=2)
    sets = bench.setup.parameters.sets
    walks = [
        chain.walk(rng, 2000, episodes=10)
        for rng in bench.setup.generators("walks")
        for _ in range(sets)
    ]
    phases = [bench.phase(walk, trials=250, label="random walks") for walk in walks]
    errors = []
    for decay in LAMBDAS:
        circuit = bench.wired(np.eye(5), discount=1, trace_decay=decay, learning_rate=0.008)
        learned = bench.final(bench.run(circuit, phases, start=0.5))
        errors.append(
            np.sqrt(((learned - chain.values(1)) ** 2).mean(axis=1)).reshape(-1, sets).mean(axis=1)
        )
    return xr.Dataset(
        {"walk_error": (("subject", "trace_decay"), np.transpose(errors))}, {"trace_decay": LAMBDAS}
    )


def _two_policies(bench: Bench) -> xr.Dataset:
    policies = {
        "optimal": corridor(6, 1.0, left_exit=False),
        "poor": corridor(6, 0.4, left_exit=False),
    }
    circuit = bench.wired(np.eye(6), discount=0.9, trace_decay=0, learning_rate=0.1)
    phases = [
        bench.phase(chain.walk(rng, 100_000), _diminishing(100_000, 6))
        for rng in bench.setup.generators("corridor")
        for chain in policies.values()
    ]
    dims = ("subject", "policy", "position")
    return xr.Dataset(
        {
            "policy_value": (dims, bench.final(bench.run(circuit, phases)).reshape(-1, 2, 6)),
            "policy_exact": (dims[1:], [chain.values(0.9) for chain in policies.values()]),
        },
        coords={"policy": list(policies), "position": 1 + np.arange(6)},
    )


def _off_policy(bench: Bench) -> xr.Dataset:
    """Two states share one weight, as w and 2w, and nothing pays. Off policy, the second is
    reached and never left, so the critic keeps chasing its own estimate."""
    episodes = 40
    circuit = bench.wired(np.array([[1.0], [2.0]]), discount=0.9, trace_decay=0, learning_rate=0.1)
    phases = []
    for episode in ([0, 1, TERMINAL], [0, 1]):
        state = np.tile(episode, episodes)
        walk = Walk(state, np.zeros(state.size), state == 0)
        phases.append(bench.phase(walk, each_step=[WEIGHTS], stride=len(episode)))
    course = bench.course(bench.run(circuit, phases * bench.setup.subjects, start=1))
    return xr.Dataset(
        {"shared_weight": (("subject", "sampling", "episode"), course.reshape(-1, 2, episodes))},
        coords={"sampling": ["on policy", "off policy"], "episode": 1 + np.arange(episodes)},
    )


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
    {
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
