"""How reliably the robust preset learns, and what each of its changes buys.

python benchmarks/robustness.py [rhythms|ablations|scaling]
"""

import json
import sys
import tempfile
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Quantity, ms
from loky import get_reusable_executor
from measuring import command

import triloop
from triloop.experiment import Cohort
from triloop.protocols.acdc.common import at_gains
from triloop.tasks.acdc import play, playback, sequence_learner, train, with_teacher

# No seed from here upwards was used in tuning the preset.
JUDGING_SEED = 3000
GAINS = [0.5, 0.75, 1.5, 2, 3]
NOISY_TRIALS = 20

ABLATIONS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "relative rule on intervals": {"timing_rule": "onset"},
    "next action opens on any onset": {"pass_window": 10 * ms},
    "Hebbian learning stops early": {"freeze_order": False},
    "Go without leak": {"go_leak": 1},
    "tonic inhibition of Go": {"go_inhibition": 0},
    "up state as Go's Hebbian term": {"go_rule": "graded"},
    "fast depression onto Go": {"go_depression": 2e-5 / ms},
    "strong initial weights onto Go": {"go_w_mean": None},
    "fast Action unit": {"tau_action": 10 * ms},
    "slower NoGo unit": {"tau_nogo": 10 * ms},
    "strong inhibition, cue and feedback": {"j_ie": 0.1, "cue_amplitude": 1, "gamma_e": 21.4},
    "inhibition without lag": {"tau_inhibition": 1 * ms},
    "slower potentiation onto Go": {"go_potentiation": 0.4 / ms},
    "weights scaled to the cluster": {"scale_weights": False},
    "clusters of 4": {"cluster_size": 20},
}


def random_rhythm(index: int, most_actions: int = 24) -> Quantity:
    """Intervals of 40 to 2,000 ms: uniform, log-uniform or only the two extremes, in turn."""
    rng = np.random.default_rng([JUDGING_SEED, index])
    count = rng.integers(2, most_actions + 1)
    kinds = (
        rng.uniform(40, 2000, count),
        np.exp(rng.uniform(np.log(40), np.log(2000), count)),
        rng.choice([40.0, 2000.0], count),
    )
    return np.cumsum(kinds[index % 3]) * ms


def trained(targets: Quantity, seed: int, **parameters: Any) -> tuple[Cohort, xr.Dataset]:
    naive = Cohort.of(sequence_learner(targets=targets, **parameters), seed=seed)
    return train(naive.adapted(with_teacher))


def judge(
    index: int, most_actions: int = 24, fine_dt: Quantity = 0.5 * ms, **parameters: Any
) -> dict[Any, float]:
    targets, seed = random_rhythm(index, most_actions), JUDGING_SEED + index
    network, training = trained(targets, seed, **parameters)
    p, finer_network = network.parameters, trained(targets, seed, dt=fine_dt, **parameters)[0]
    plain, finer = (play(it, playback(it.parameters)) for it in (network, finer_network))
    rescaled = play(network, at_gains(network, GAINS))
    in_noise = playback(p, duration=1.1 * p.duration, set={"go.noise": 0.3})
    noisy = play(network, in_noise * NOISY_TRIALS)
    shares = np.diff(np.vstack([plain.onset[0], rescaled.onset[0]]), prepend=0)
    shares /= shares.sum(axis=1, keepdims=True)
    error = np.abs(plain.onset.values - targets / ms).max()
    return {
        "actions": len(targets),
        "trials": int(training.trials[0]),
        "error": error,
        "learned": plain.whole.values.all() and error <= 2,
        "whole_at_gains": rescaled.whole.values.all(),
        **dict(zip(GAINS, 100 * np.abs(shares[1:] / shares[0] - 1).max(axis=1), strict=True)),
        "whole_in_noise": noisy.whole.values.mean(),
        "dt_shift": np.abs(finer.onset.values - plain.onset.values).max(),
    }


def judge_all(count: int, **options: Any) -> dict[Any, np.ndarray]:
    rows = list(get_reusable_executor().map(partial(judge, **options), range(count)))
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def rhythms() -> None:
    found = judge_all(100)
    print(f"within 2 ms: {found['learned'].sum()} of 100; worst {found['error'].max():.2f} ms")
    for low, high in (2, 6), (7, 12), (13, 18), (19, 24):
        trials = found["trials"][(found["actions"] >= low) & (found["actions"] <= high)]
        print(
            f"trials for {low} to {high} actions: median {np.median(trials):g}, most {trials.max()}"
        )
    print(f"whole at every gain: {found['whole_at_gains'].sum()} of 100")
    for gain in GAINS:
        print(
            f"drift at {gain}: median {np.median(found[gain]):.1f}%, most {found[gain].max():.1f}%"
        )
    noise = found["whole_in_noise"]
    print(f"whole under noise 0.3: {noise.mean():.1%} of trials; worst rhythm {noise.min():.0%}")
    print(f"halving dt moves an onset by at most {found['dt_shift'].max():g} ms")
    reference = triloop.run("acdc-learn", seed=JUDGING_SEED, subjects=100).data.trials
    print(f"trials for the six reference targets: {int(reference.min())} to {int(reference.max())}")


def ablations(count: int = 24) -> None:
    print("| Taken out | Learned | Trials | Worst error | Gains | Drift | Noise | dt 0.1 ms |")
    for name, parameters in ABLATIONS.items():
        found = judge_all(count, most_actions=12, fine_dt=0.1 * ms, **parameters)
        learned = found["learned"]
        drift = found[GAINS[-1]][learned & found["whole_at_gains"]]
        cells = (
            f"{learned.sum()}",
            f"{np.median(found['trials']):g}",
            f"{found['error'][learned].max():.1f} ms" if learned.any() else "",
            f"{found['whole_at_gains'].sum()}",
            f"{np.median(drift):.0f}%" if drift.size else "",
            f"{found['whole_in_noise'].mean():.0%}",
            f"{(learned & (found['dt_shift'] <= 2)).sum()}",
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def scaling() -> None:
    for count in (20, 200):
        rng = np.random.default_rng([JUDGING_SEED, count])
        targets = np.cumsum(np.exp(rng.uniform(np.log(40), np.log(2000), count))).round()
        with tempfile.TemporaryDirectory() as folder:
            setting = "targets=" + ",".join(f"{time:g}ms" for time in targets)
            seconds, memory = command(
                "run", "acdc-learn", "--subjects", "1", "--set", setting, "--out", folder
            )
            data = triloop.load(folder).data
        report = {
            "actions": count,
            "length_s": targets[-1] / 1000,
            "trials": int(data.trials[0]),
            "worst_error_ms": float(abs(data.playback - data.target).max(skipna=False)),
            "stepping_s": round(float(data.simulation_seconds), 2),
            "command_s": round(seconds, 1),
            "peak_MB": round(memory),
        }
        print(json.dumps(report))


if __name__ == "__main__":
    for part in (rhythms, ablations, scaling):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
