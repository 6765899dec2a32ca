"""The shortest run of each protocol in which its circuit still learns and acts."""

import triloop

NAMES = [entry["name"] for entry in triloop.list_protocols()]
_CEREBELLUM = {"preset": "rate", "granule_cells": 200}
_OPTIONS = {
    "eyeblink": _CEREBELLUM | {"trials": 4},
    "pursuit": _CEREBELLUM | {"trials": 12, "repeated_trials": 0},
    "vor": _CEREBELLUM | {"trials": 1, "frequencies": "1Hz"},
    "granule-expansion": {"mossy_fibres": 40, "inputs": "4", "trials": 4},
    "acdc-song": {"targets": "100ms,200ms,350ms"},
    "acdc-variability": {"repeats": 2},
    "td-prediction": {"sets": 1, "transitions": 1000},
    "distal-reward": {"trials": 2, "excitatory_cells": 160, "inhibitory_cells": 40},
    "actor-critic": {"task": "corridor", "trials": 20},
    "delayed-response": {"trials": 20},
    "devaluation": {"trials": 2, "meals": 20},
    "two-step": {"trials": 40, "practice": 10},
    "latent-learning": {"trials": 4, "reward_day": 2, "overtraining": 2},
    "feedback-alignment": {"trials": 2, "block": 10, "nonlinear_block": 10},
    "temporal-credit": {"trials": 4, "delays": "10ms", "gains": "1"},
    "compare-learners": {"trials": 2, "hidden": 10, "granule_cells": 20},
    "delta-rule": {"trials": 4},
    "xor": {"trials": 4},
    "acdc-dopamine": {"trials": 6, "targets": "300ms,600ms"},
    "three-loops": {"trials": 4, "targets": "300ms,600ms", "granule_cells": 50},
}


def run(name, **options):
    usual = {"quick": True, "subjects": 1, "seed": 530, "jobs": 1}
    return triloop.run(name, **usual | _OPTIONS.get(getattr(name, "name", name), {}) | options)


def same(one, other):
    return one.data.equals(other.data) and one.state.equals(other.state)
