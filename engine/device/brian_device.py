"""The device that Brian2 hands each `run` to."""

import sys
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from brian2 import Group, Network, Quantity, check_units, second
from brian2.core.namespace import get_local_namespace
from brian2.core.network import TextReport
from brian2.core.variables import DynamicArrayVariable
from brian2.synapses.synapses import SynapticPathway

from triloop.core.garbage import collecting_rarely
from triloop.core.limits import available_cores
from triloop.core.packing import aligned_zeros
from triloop.engine.device.live import LiveModel
from triloop.engine.device.running import Run, queue_of
from triloop.engine.model import Unsupported
from triloop.engine.native.capture import CapturingDevice
from triloop.engine.native.in_flight import SpikeQueue
from triloop.engine.native.lower import require_runnable
from triloop.engine.native.tables import KeptTables

Report = Callable[[Quantity, float, Quantity, Quantity], None]


class TriloopDevice(CapturingDevice):
    """Brian2's runtime mode, with each run's time steps in triloop's C++.

    `set_device("triloop", threads=N)` limits the threads that share a large group.
    """

    def __init__(self) -> None:
        super().__init__()
        self._tables: WeakKeyDictionary[Network, KeptTables] = WeakKeyDictionary()
        self._runs: dict[Network, Run] = {}

    def add_array(self, var: Any) -> None:
        if isinstance(var, DynamicArrayVariable):
            super().add_array(var)
        else:
            self.arrays[var] = aligned_zeros(var.size, var.dtype)

    def network_store(self, net: Network, *arguments: Any, **options: Any) -> None:
        """Brian2 stores a queue in steps of its pathway's clock, without their length."""
        if net in self._runs:
            self._runs[net].show_queues()
        for pathway in _pathways(net):
            dt = float(pathway.clock.dt_)
            pathway.queue = SpikeQueue(queue_of(pathway).in_steps_of(dt), dt)
        Network.store.original_function(net, *arguments, **options)

    def network_restore(self, net: Network, *arguments: Any, **options: Any) -> None:
        if net in self._runs:
            raise Unsupported("restore() is called during a run. Call stop(), and restore after it")
        for pathway in _pathways(net):
            pathway.queue = SpikeQueue()
        Network.restore.original_function(net, *arguments, **options)
        for pathway in _pathways(net):
            pathway.queue.dt = float(pathway.clock.dt_)

    @check_units(duration=second, report_period=second)
    def network_run(
        self,
        net: Network,
        duration: Quantity,
        report: Report | str | None = None,
        report_period: Quantity = 10 * second,
        namespace: dict[str, Any] | None = None,
        profile: bool | None = None,
        level: int = 0,
    ) -> None:
        if duration < 0:
            raise ValueError(f"A run needs a duration that is not negative, got {duration}.")
        objects, start, tell = net.sorted_objects, net.t, _reporter(report)
        profile = bool(self.build_options.get("profile") if profile is None else profile)
        require_runnable(objects)
        net._clocks = {obj.clock for obj in objects}
        for clock in net._clocks:
            clock.set_interval(start, start + duration)
        # Between here and the caller lie the check of units and Brian2's own wrapper.
        namespace = get_local_namespace(level + 3) if namespace is None else namespace
        with collecting_rarely():
            net.before_run(namespace)
        if not objects:
            return

        def is_stopped() -> bool:
            return bool(net._stopped or Network._globally_stopped)

        def tell_progress() -> None:
            share = float((net.t - start) / duration) if duration else 1.0
            self._last_run_time, self._last_run_completed_fraction = time.time() - began, share
            tell(self._last_run_time * second, share, start, duration)

        threads = self.build_options.get("threads") or available_cores()
        kept = self._tables.setdefault(net, KeptTables())
        run = Run(
            LiveModel(objects, is_profiled=profile),
            threads,
            kept,
            is_stopped,
            lambda now: setattr(net, "t_", now),
        )
        began = told = time.time()
        tell(0 * second, 0.0, start, duration)
        Network._globally_running, self._runs[net] = True, run
        try:
            while not (run.is_over or is_stopped()):
                run.advance()
                if self._maximum_run_time and time.time() - began > float(self._maximum_run_time):
                    net._stopped = True
                if not run.is_over and time.time() - told > float(report_period):
                    if callable(report):
                        run.show_synapses()
                    tell_progress()
                    told = time.time()
        finally:
            Network._globally_running = False
            self._runs.pop(net).finish()
        if not is_stopped():
            net.t_ = float(start + duration)
        for group in (obj for obj in objects if isinstance(obj, Group)):
            group._check_for_invalid_states()
        tell_progress()
        net.after_run()
        net._profiling_info = (
            [(k, it * second) for k, it in run.profile.items()] if profile else None
        )


def _pathways(net: Network) -> list[Any]:
    return [obj for obj in net.sorted_objects if isinstance(obj, SynapticPathway)]


def _reporter(report: Report | str | None) -> Report:
    if report is None:
        return lambda *_: None
    if callable(report):
        return report
    if report not in ("text", "stdout", "stderr"):
        kind = ValueError if isinstance(report, str) else TypeError
        raise kind(f'report is "text", "stdout", "stderr" or a function, got {report!r}.')
    text: Report = TextReport(sys.stderr if report == "stderr" else sys.stdout)
    return text
