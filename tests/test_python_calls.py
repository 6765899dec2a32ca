"""Requests as Python users make them, from threads and pools, and within a job's limits."""

import os
import subprocess
import sys

import numpy as np
import pytest
from tiny import run, same

import triloop
from triloop import InputError
from triloop.core import limits


def python(program, tmp_path, **environment):
    (tmp_path / "program.py").write_text(program)
    command = [sys.executable, tmp_path / "program.py"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("natural", "plain"),
    [
        (dict.fromkeys(("lesion", "stimulate", "then", "record", "config", "progress")), {}),
        ({"lesion": {"go": np.float64(0.5)}}, {"lesion": "go=0.5"}),
        ({"stimulate": {"go": "0.2@0ms:50ms"}}, {"stimulate": "go=0.2@0ms:50ms"}),
        ({"then": "gain=2", "from_trial": np.int64(2)}, {"then": {"gain": 2}, "from_trial": 2}),
        ({"config": {"gain": 2, "preset": "robust"}}, {"gain": 2}),
        ({"seed": np.int64(3), "trials": np.int32(2)}, {"seed": 3, "trials": 2}),
    ],
)
def test_a_natural_form_is_understood(natural, plain, tmp_path):
    assert same(run("acdc-learn", out=tmp_path, **natural), run("acdc-learn", **plain))


ODD = [3, 0.5, True, "", "?", b"x", [], [None], ["?"], {}, {1: 2}, np.array([1, 2]), object()]
OPTIONS = "preset config seed subjects from_ lesion stimulate then from_trial record"
OPTIONS += " record_trials control adapt engine jobs quick animate overwrite progress targets"


@pytest.mark.parametrize("option", OPTIONS.split())
def test_any_other_form_is_understood_or_refused(option):
    refused = 0
    for value in ODD:
        try:
            run("acdc-learn", trials=1, **{option: value})
        except InputError:
            refused += 1
    assert refused >= 3


def test_a_results_parameters_repeat_its_run():
    for name in ("acdc-learn", "blocking", "two-step", "xor"):
        result = run(name)
        assert same(run(name, **result.parameters), result)


def test_threads_run_uncached_circuits_side_by_side(tmp_path):
    program = f"""
from concurrent.futures import ThreadPoolExecutor
import triloop

def run(name, out=None):
    return triloop.run(name, quick=True, subjects=1, out=out).data

names = ["acdc-learn", "blocking", "dopamine-window", "acdc-learn"]
with ThreadPoolExecutor(4) as pool:
    together = list(pool.map(run, names, [{str(tmp_path)!r} + f"/{{k}}" for k in range(4)]))
print(all(data.equals(run(name)) for data, name in zip(together, names)))
"""
    assert python(program, tmp_path, TRILOOP_CACHE=str(tmp_path / "cache")) == "True"


def test_a_sweep_and_a_report_run_inside_a_pool(tmp_path):
    program = f"""
import multiprocessing
import triloop

def work(seed):
    swept = triloop.sweep("acdc-learn", {{"gain": [1, 2]}}, jobs=2, subjects=1, seed=seed)
    report = triloop.reproduce({str(tmp_path / "report")!r}, only="acdc-learn", quick=True)
    return int(swept.data.converged.sum()), report.failures

if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        print(*pool.map(work, [1]))
"""
    assert python(program, tmp_path) == "(2, [])"


def test_a_large_recording_is_refused_under_ulimit(tmp_path):
    program = """
import resource
import triloop

triloop.run("acdc-learn", subjects=1)
pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 10**9, -1))
try:
    triloop.run("acdc-learn", trials=100, record="recurrent.w", record_trials=range(1, 101))
except triloop.InputError as error:
    print(error)
"""
    assert "half of what ulimit leaves" in python(program, tmp_path)


def test_a_slurm_jobs_limits_hold(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    assert limits.available_cores() == 1
    with pytest.raises(InputError, match=r"limit is 0\.05 GB .*SLURM"):
        triloop.run("eyeblink", granule_cells=100_000)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {"job/memory.max": 10**8, "job/step/memory.max": "max", "cpu.max": "500 1000"},
        ),
        (
            "4:memory:/job\n3:cpu,cpuacct:/job\n1:pids:/",
            {
                "memory/job/memory.limit_in_bytes": 10**8,
                "cpu,cpuacct/cpu.cfs_quota_us": -1,
                "cpu,cpuacct/cpu.cfs_period_us": 1000,
                "cpu,cpuacct/job/cpu.cfs_quota_us": 1000,
                "cpu,cpuacct/job/cpu.cfs_period_us": 1000,
            },
        ),
    ],
)
def test_a_containers_limits_hold(membership, files, tmp_path, monkeypatch):
    for name, content in (files | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    for reader in ("_cgroup_memory", "_cpu_quotas"):
        monkeypatch.setattr(limits, reader, getattr(limits, reader).__wrapped__)
    assert limits.available_cores() == 1
    with pytest.raises(InputError, match=r"limit is 0\.05 GB .*container"):
        triloop.run("eyeblink", granule_cells=100_000)
