"""Interrupted, killed and simultaneous commands."""

import os
import signal
import subprocess
import sys
import time

import pytest
from commands import start

from triloop.engine.compiler import find_compiler

pytestmark = pytest.mark.slow

SMALL = ("run", "acdc-learn", "--set", "targets=100ms", "--subjects", "1")
ENDLESS = ("run", "acdc-learn", "--preset", "paper", "--set", "trials=300000", "--subjects", "3")


def wait_for(condition, process):
    deadline = time.monotonic() + 240
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.stderr.read()
        time.sleep(0.05)


def logging_compiler(folder, before=""):
    script = folder / "compiler"
    script.write_text(
        f'#!/bin/sh\necho >> {folder}/calls\n{before}\nexec {find_compiler()[0]} "$@"\n'
    )
    script.chmod(0o755)
    return script


@pytest.mark.parametrize("engine", ["native", "standalone", "numpy"])
def test_ctrl_c_stops_everything_and_saves_nothing(tmp_path, engine):
    work = tmp_path / "work"
    work.mkdir()
    options = ["--engine", engine, "--out", tmp_path / "out"] + ["--jobs", "1"] * (
        engine != "native"
    )
    process = start(*ENDLESS, *options, TRILOOP_CACHE=work, TMPDIR=work)
    stepping = {"native": "*/model.sha256", "standalone": "*/trial.*", "numpy": "brian_debug*"}
    wait_for(lambda: list(work.glob(stepping[engine])), process)
    time.sleep(0.5 if engine != "numpy" else 5)
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (130, "Interrupted. Nothing was saved.\n")
    assert not (tmp_path / "out").exists()
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_parallel_starts_on_a_cold_cache_compile_once(tmp_path):
    environment = {"TRILOOP_CACHE": tmp_path / "cache", "CXX": logging_compiler(tmp_path)}
    processes = [start(*SMALL, "--out", tmp_path / str(k), **environment) for k in range(8)]
    assert [process.communicate()[1] for process in processes] == [""] * 8
    other = (
        "--seed",
        "9",
        "--set",
        "targets=90ms,2s",
        "--set",
        "go_noise=0.1",
        "--set",
        "trials=3",
    )
    assert (
        start(*SMALL[:2], *SMALL[4:], *other, "--out", tmp_path / "other", **environment).wait()
        == 0
    )
    assert (tmp_path / "calls").read_text() == "\n"


def test_a_killed_build_does_not_block_the_next(tmp_path):
    hang_once = f"[ -e {tmp_path}/hung ] || {{ touch {tmp_path}/hung; sleep 600; }}"
    environment = {
        "TRILOOP_CACHE": tmp_path / "cache",
        "CXX": logging_compiler(tmp_path, hang_once),
    }
    process = start(*SMALL, "--out", tmp_path / "out", **environment)
    wait_for((tmp_path / "hung").exists, process)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert not (tmp_path / "out").exists()
    assert start(*SMALL, "--check", "--out", tmp_path / "out", **environment).wait() == 0


def test_two_noises_are_the_same_in_every_process():
    program = """
from brian2 import NeuronGroup, ms, seed
from triloop.engine import Model, Phase, Simulator, State
seed(1)
noises = chr(10).join(f"d{v}/dt = xi_{v} / ms**0.5 : 1" for v in "abcd")
model = Model([NeuronGroup(1, noises, method="euler", name="g")])
print(Simulator(lambda: model).run([State()], Phase(1, 1 * ms))[0].state.values["g.a"])"""
    command = [sys.executable, "-c", program]
    seeds = ({**os.environ, "PYTHONHASHSEED": seed} for seed in "123")
    assert len({subprocess.check_output(command, env=own) for own in seeds}) == 1


def test_a_circuit_gives_the_same_source_in_every_process():
    program = """
from triloop.circuits import cerebellum
from triloop.engine import Simulator
from triloop.engine.native.translation import Translation
simulator = Simulator(cerebellum("rate", granule_cells=50).assembly.model, "numpy")
print(Translation.of(simulator.model).source.text)"""
    seeds = ({**os.environ, "PYTHONHASHSEED": seed} for seed in "123")
    assert (
        len({subprocess.check_output([sys.executable, "-c", program], env=e) for e in seeds}) == 1
    )
