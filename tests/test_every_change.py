"""In every protocol, each kind of change acts or is refused, and changes compose."""

import functools

import numpy as np
import pytest
from tiny import NAMES, run, same

import triloop
from triloop import InputError
from triloop.plasticity import Rule

pytestmark = pytest.mark.slow

# For each family: a population, a pathway, a constant with a new value, and a window.
ACDC = "go", "go_action", {"tau_go": "800ms"}, "50ms:400ms"
STRIATUM = "critic", "reward_dopamine", {"learning_rate": 0.3}, "500ms:2s"
ACTOR = "critic", "go_output", {"actor_rate": 0.2}, "0s:4s"
CEREBELLUM = "purkinje", "purkinje_nucleus", {"tau_eligibility": "100ms"}, "300ms:400ms"
LAYERED = "hidden", "hidden_output", {"threshold": 0.3}, "100ms:300ms"
PLACES = {
    **{name: ACDC for name in NAMES if name.startswith("acdc") or name == "three-loops"},
    **dict.fromkeys(NAMES[8:13], STRIATUM),
    **dict.fromkeys(NAMES[15:20], ACTOR),
    **dict.fromkeys(("eyeblink", "pursuit", "vor"), CEREBELLUM),
    **dict.fromkeys(("xor", "feedback-alignment", "compare-learners"), LAYERED),
    "td-prediction": (*STRIATUM[:2], {"dopamine_baseline": "0Hz"}, STRIATUM[3]),
    "dopamine-window": ("striatum", "dopamine_release", {"tau_rise": "1s"}, "100ms:200ms"),
    "distal-reward": ("cortex", "inhibitory", {"thalamic": 15}, "1s:3s"),
    "granule-expansion": ("purkinje", "mossy_granule", {"learning_rate": 1}, "1ms:3ms"),
    "delta-rule": ("output", "input_output", {"learning_rate": 0.05}, "100ms:300ms"),
    "temporal-credit": ("cortex", "readout", {"learning_rate": 0.1}, "5ms:15ms"),
}
REFUSED = {
    ("dopamine-window", "partial"): "1 spiking cell",
    ("delta-rule", "then"): "needs one value",
    ("temporal-credit", "then"): "needs one value",
}
ONE_OF_EACH_KIND = """acdc-learn td-prediction conditioning dopamine-window distal-reward
actor-critic pursuit eyeblink vor granule-expansion temporal-credit three-loops"""
every_protocol = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in NAMES]
)
intact = functools.cache(run)


@every_protocol
def test_each_kind_of_change_acts_or_is_refused(name):
    population, pathway, constant, window = PLACES[name]
    changes = {
        "set": constant,
        "whole": {"lesion": population},
        "partial": {"lesion": f"{population}=0.3"},
        "timed": {"lesion": f"{pathway}=0.5@{window}"},
        "stimulus": {"stimulate": f"{population}=0.3"},
        "then": {"then": constant, "from_trial": 2},
        "later": {"lesion": f"{pathway}=0.5", "from_trial": 2},
        "adapt": {"adapt": lambda circuit: circuit.lesion(pathway, 0.5)},
    }
    for kind, change in changes.items():
        if (name, kind) in REFUSED:
            with pytest.raises(InputError, match=REFUSED[name, kind]):
                run(name, **change)
        else:
            assert not run(name, **change).data.equals(intact(name).data), kind


@every_protocol
def test_the_identities_hold(name):
    population, pathway, constant, _ = PLACES[name]
    assert same(run(name, lesion=[f"{population}=0", f"{pathway}=0"]), intact(name))

    lesions, stimuli = [f"{pathway}=0.1", f"{pathway}=0.2"], [f"{population}=0.3"]
    always = run(name, lesion=lesions, stimulate=stimuli, **constant)
    assert same(always, run(name, lesion=lesions, stimulate=stimuli, then=constant, from_trial=1))

    def in_the_other_order(circuit):
        circuit = circuit.stimulate(population, 0.3).lesion(pathway, 0.2).lesion(pathway, 0.1)
        return circuit.from_trial(1, lambda first: first.with_parameters(**constant))

    assert same(always, run(name, adapt=in_the_other_order))


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND.split())
def test_no_weight_changes_without_learning(name):
    _, pathway, _, _ = PLACES[name]
    restless = Rule("restless", "dw/dt = w / second : 1", "w", bounds=("w * 0", "w * 0"))

    def adapt(circuit):
        unit = circuit.assembly.unit_of(f"{pathway}.w")
        rule = restless if unit == "1" else Rule("restless", per_trial="w")
        return circuit.from_trial(2, lambda later: later.with_rule(pathway, rule))

    described = triloop.describe(name, **intact(name).parameters, preset=intact(name).data.preset)
    initial = described.circuit.initial_state(seed=530).values
    state = run(name, learning=False, adapt=adapt).state
    weights = [key for key in initial if key.endswith(".w") and key in state]
    assert weights
    for key in weights:
        assert np.all(state[key].values[0] == np.ravel(initial[key])), key
