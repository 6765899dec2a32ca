"""The memory and the cores that this process may use, on a machine, in a container or in a job."""

import math
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from triloop.core.errors import InputError, SimulationError

SHARE_OF_MEMORY = 0.5
COPIES_OF_AN_OUTCOME = 3
"""A result is assembled from what was recorded and then written, which copies it twice."""
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_PAGE = os.sysconf("SC_PAGE_SIZE")


def usable_memory() -> tuple[float, str]:
    """The bytes that a request may take, and the name of the memory that they are half of."""
    available, whose = min([*_memory_limits(), *_room_under_ulimit()])
    return SHARE_OF_MEMORY * available, whose


def require_memory(needed_bytes: float, what: str) -> None:
    """Refuse a request, before anything is allocated, if it needs over half of the memory.

    The memory is the least that the machine, a container, a SLURM job and ulimit allow.

    Parameters
    ----------
    needed_bytes : float
        An estimate of what the request needs.
    what : str
        What the message calls the request, such as "2,000 synapses".

    Raises
    ------
    InputError
        If the request is too large.
    """
    limit, whose = usable_memory()
    if needed_bytes > limit:
        raise InputError(
            f"Too large for memory: {what} would need {needed_bytes / 1e9:,.2f} GB, and the "
            f"limit is {limit / 1e9:,.2f} GB (half of {whose})."
        )


@contextmanager
def explaining_lack_of_memory() -> Iterator[None]:
    """Turn a lack of memory that no estimate foresaw into an error with advice for the user."""
    try:
        yield
    except MemoryError as error:
        raise SimulationError(
            "The run ran out of memory. Use fewer subjects, or record less."
        ) from error


def available_cores() -> int:
    """The fewest cores that the machine, the process's cgroups and a SLURM job allow."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return math.ceil(min([cores, *_cpu_quotas(), *_slurm("CPUS_PER_TASK")]))


def _memory_limits() -> Iterator[tuple[float, str]]:
    yield _PAGE * os.sysconf("SC_PHYS_PAGES"), "this machine's memory"
    for limit in _cgroup_memory():
        yield limit, "the memory of this container or job"
    per_core = [size * cores for size in _slurm("MEM_PER_CPU") for cores in _slurm("CPUS_ON_NODE")]
    for megabytes in _slurm("MEM_PER_NODE") + per_core:
        yield megabytes * 2**20, "the memory of this SLURM job"


def _room_under_ulimit() -> Iterator[tuple[float, str]]:
    """The memory that each ulimit leaves, as the libraries alone take much of an address space."""
    for kind, column in (resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5):
        limit, used = resource.getrlimit(kind)[0], 0
        if limit != resource.RLIM_INFINITY:
            with suppress(OSError):
                used = _PAGE * int(Path("/proc/self/statm").read_text().split()[column])
            yield max(limit - used, 0), "what ulimit leaves"


def _slurm(name: str) -> list[int]:
    """A limit of the SLURM job in a list, which is empty if the limit is unset or 0."""
    value = os.environ.get(f"SLURM_{name}", "")
    return [int(value)] if value.isdecimal() and int(value) else []


@cache
def _cgroup_memory() -> list[int]:
    files = ["memory.max"], ["memory.limit_in_bytes"]
    return [limit for names in files for (limit,) in _cgroup_settings("memory", names)]


@cache
def _cpu_quotas() -> list[float]:
    files = ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
    return [quota / period for names in files for quota, period in _cgroup_settings("cpu", names)]


def _cgroup_settings(controller: str, files: list[str]) -> Iterator[list[int]]:
    """The numbers in these files, from each cgroup of the process and each above it that has any.

    Version 1 has a tree for each controller, and version 2 one for all. No limit is -1 or "max".
    """
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controllers and controller not in controllers.split(","):
            continue
        own = Path(path.lstrip("/"))
        for cgroup in (own, *own.parents):
            with suppress(OSError):
                texts = [(_CGROUPS / controllers / cgroup / name).read_text() for name in files]
                words = " ".join(texts).split()
                if words and all(map(str.isdecimal, words)):
                    yield list(map(int, words))
