"""Running a protocol, from Python."""

import os
from typing import Any

from triloop.core.errors import InputError, SimulationError, with_its_line
from triloop.core.folder import require_usable
from triloop.core.garbage import collecting_rarely
from triloop.core.limits import explaining_lack_of_memory
from triloop.core.paths import user_path
from triloop.core.progress import Progress, reporting_to
from triloop.core.result import Result
from triloop.experiment import Protocol
from triloop.loading import with_writers
from triloop.options import with_options
from triloop.running.carrying_out import carry_out, judged
from triloop.running.order import Order, require_truths


@with_options
@collecting_rarely()
@explaining_lack_of_memory()
def run(
    protocol: str | os.PathLike[str] | Protocol,
    /,
    *,
    out: str | os.PathLike[str] | None = None,
    animate: bool = False,
    progress: Progress | None = None,
    **parameters: Any,
) -> Result:
    """Run a protocol and return its result. Nothing is written unless `out` names a folder.

    Parameters
    ----------
    protocol : str, path or Protocol
        A name from `list_protocols()`, a Python file, or a `Protocol`.
    out : path, optional
        A folder for the result.
    animate : bool
        Also write an animation of the ACDC loop when the result is saved.
    progress : callable, optional
        Called with a stage's name, and the share of it that is done or None.
    {options}
    **parameters
        The protocol's parameters, as quantities or as text such as "350ms".

    Returns
    -------
    Result

    Raises
    ------
    InputError
        If the request is wrong, or a change in it would have no effect.
    SimulationError
        If the run fails.
    """
    require_truths(animate=animate)
    progress, order = reporting_to(progress), Order.of(protocol, **parameters)
    order.interventions.require_something_to_begin()
    request = order.request()
    if animate and "action" not in request.circuit.populations:
        raise InputError(f"{order.protocol.name} has no animation: only the ACDC protocols do.")
    if out is not None:
        require_usable(user_path(out, "out"), order.overwrite)
    result = with_writers(carry_out(order, request, progress), animate)
    try:
        result = judged(result, order.protocol)
    except Exception as error:
        # A mistake in a user's claims must not cost them the simulation.
        if out is None:
            raise
        path = result.save(out, order.overwrite)
        raise SimulationError(
            f"The result is saved in {path}, but its claims failed: {with_its_line(error)}".strip()
        ) from error
    if out is not None:
        progress("saving", None)
        result.save(out, order.overwrite)
    return result
