"""The figures of docs/action.md: the protocols on an untuned seed, many subjects, many states."""

import sys
import tempfile
import time

import numpy as np
from measuring import claims_of, command

import triloop
from triloop.experiment import Cohort, Final, Recording
from triloop.protocols.action.common import world_of
from triloop.tasks.action.world import STEPS
from triloop.tasks.environments import score

SEED = 3000


def results() -> None:
    for name in ("delayed-response", "devaluation", "two-step", "latent-learning"):
        claims_of(name, seed=SEED)
    for task in ("grid", "bandit", "random", "CliffWalking-v1", "FrozenLake-v1", "Taxi"):
        data = claims_of("actor-critic", seed=SEED, task=task, subjects=4 if task == "Taxi" else 20)
        if task[0].isupper():
            print("  in Gymnasium:", np.mean([score(policy, task) for policy in data.policy]))
    for task in ("bandit", "grid"):
        claims_of("actor-critic", seed=SEED, task=task, preset="spiking")


def trained(name: str, episodes: int, engine: str = "native", **settings: object) -> Recording:
    protocol = triloop.get_protocol(name)
    circuit = protocol.circuit(protocol.parameters(**{**protocol.presets["rate"], **settings}))
    naive, world = Cohort.of(circuit, 1, SEED, engine), world_of(circuit.resolved)
    return naive.adapted(world.join).run(world.episode("any") * episodes, {"steps": Final(STEPS)})


def subjects() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run = ("run", "two-step", "--out", folder, "--overwrite", "--subjects")
        one = min(command(*run, "1")[0] for _ in range(3))
        for jobs in "12":
            many = min(command(*run, "1000", "--jobs", jobs)[0] for _ in range(2))
            stepping = triloop.load(folder).data.simulation_seconds
            print(
                f"1,000 subjects, {jobs} jobs: {many:.2f} s; one subject {one:.2f} s; stepping "
                f"{stepping:.2f} s; the rest is {(many - one) / stepping:.2f} times that"
            )
    seconds = {it: trained("two-step", 500_000, it).seconds for it in ("native", "standalone")}
    print(f"500,000 trials: {seconds}; {seconds['standalone'] / seconds['native']:.1f} times")


def size(states: str, w: str) -> None:
    started = time.perf_counter()
    recording = trained("actor-critic", 100, task="random", states=states, w=w)
    each = 1e6 * recording.seconds / (1 + recording.values("steps")).sum()
    (subject,), variables = recording.cohort.subjects, recording.cohort.circuit.assembly.variables
    held = sum(subject.value(name).nbytes for name in variables)
    whole = time.perf_counter() - started
    print(f"{states} states, w={w}: {each:.1f} µs a decision, {held / 1e6:.2f} MB, {whole:.1f} s")


def sizes() -> None:
    for w in ("0", "0.5"):
        for states in ("50", "500", "5000"):
            size(states, w)
            with tempfile.TemporaryDirectory() as folder:
                settings = ("task=random", f"states={states}", f"w={w}", "trials=100")
                options = [word for setting in settings for word in ("--set", setting)]
                run = ("run", "actor-critic", "--subjects", "1", "--out", folder, *options)
                print("  whole command: {:.1f} s, {:.0f} MB".format(*command(*run)))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("results", "subjects", "sizes"):
        {"results": results, "subjects": subjects, "sizes": sizes}[part]()
