"""A finished run: one labelled dataset, its claims, and the state to continue from."""

import io
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from triloop.core.claims import Claim
from triloop.core.errors import InputError, SimulationError, with_its_line
from triloop.core.folder import DATA_FILE, FILES, amending, list_files, saved_as, staged
from triloop.core.paths import user_path
from triloop.core.spikes import SpikeTable, to_neo
from triloop.core.tables import write_trials
from triloop.core.threads import GLOBAL_STATE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1
PNG_DPI = 200
_MOST_SHOWN = 30


@dataclass(frozen=True)
class Result:
    """What `run` returns, and `load` opens.

    Attributes
    ----------
    data : xarray.Dataset
        What the experiment found, by subject, with how it was run in its attributes.
    claims : sequence of Claim
    state : xarray.Dataset
        The saved networks, from which a run can continue.
    draw : callable or None
        From the data to the figure.
    writers : sequence of callable
        Each writes further files of the result folder, such as sound.
    """

    data: xr.Dataset
    claims: Sequence[Claim]
    state: xr.Dataset
    draw: Callable[[xr.Dataset], "Figure"] | None = None
    writers: Sequence[Callable[[xr.Dataset, Path], object]] = field(default=())

    def __repr__(self) -> str:
        subjects = self.data.sizes["subject"]
        verdicts = {True: "holds", False: "DOES NOT HOLD", None: "not judged"}
        lines = [f"<{type(self).__name__} of {self.data.protocol}, {subjects} subjects>"]
        lines += [f"  {claim.name}: {verdicts[claim.holds]}" for claim in self.claims[:_MOST_SHOWN]]
        if len(self.claims) > _MOST_SHOWN:
            lines.append("  ...")
        return "\n".join(lines + [f"  {note}" for note in self.notes])

    @property
    def parameters(self) -> dict[str, Any]:
        """Every resolved parameter as the run began. Quantities are text, such as "0.5ms"."""
        return dict(json.loads(self.data.attrs["parameters"]))

    @property
    def notes(self) -> list[str]:
        """What a reader should know beside the claims, such as that training did not converge."""
        return list(json.loads(self.data.attrs["notes"]))

    @property
    def changed(self) -> list[str]:
        """What set the run apart from its preset."""
        return list(json.loads(self.data.attrs["changed"]))

    def figure(self) -> "Figure":
        """Draw the protocol's figure, which Matplotlib can show, change or save."""
        if self.draw is None:
            raise InputError(
                f"The figure of {self.data.protocol} is drawn by a function in its own file. Name "
                "that: triloop figure DIR --protocol FILE.py, or triloop.load(DIR, FILE)."
            )
        figure = self.draw(self.data)
        if not hasattr(figure, "savefig"):
            raise InputError(f"A protocol's figure must return a Matplotlib figure: {figure!r:.80}")
        return figure

    def spikes(self, part: str) -> pd.DataFrame:
        """A row for each recorded spike, with its subject, trial, cell and time in ms.

        Parameters
        ----------
        part : str
            A population in `record_spikes`, or the name of an experiment's own `Spikes`. Those
            also have their group and their trial's kind.
        """
        return SpikeTable.from_dataset(self.data, part).to_frame()

    def to_neo(self) -> Any:
        """All recorded spikes as a `neo.Block`. It needs `pip install 'triloop[neo]'`.

        Each segment is one trial of one subject, and has a spike train for each recorded cell.
        """
        return to_neo(self.data)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write the result's files, and return the folder.

        Parameters
        ----------
        folder : str or path
            A new or empty folder, unless `overwrite` is true.
        overwrite : bool
            Replace the result in the folder. Files that triloop did not write are kept.
        """
        path = user_path(folder, "The folder")
        with staged(path, overwrite) as stage:
            failure = write_beside_the_data(self, stage)
            files = list_files(stage, path / DATA_FILE)
            claims = json.dumps(self._claims_in_the_file())
            data = self.data.assign_attrs({FILES: files, "claims": claims})
            # HDF5 crashes if a disk fills up under it, so it writes to memory.
            image = io.BytesIO()
            for dataset, group, mode in (data, None, "w"), (self.state, "state", "a"):
                packing = {name: {"zlib": True, "complevel": 1} for name in _large(dataset)}
                options: dict[str, Any] = {"mode": mode, "group": group, "encoding": packing}
                try:
                    dataset.to_netcdf(image, engine="h5netcdf", **options)
                except (TypeError, ValueError) as error:
                    raise InputError(f"The experiment's data cannot be saved: {error}") from error
            (stage / DATA_FILE).write_bytes(image.getbuffer())
        if failure:
            raise SimulationError(
                f"The result is saved in {path}, but its figure failed: {with_its_line(failure)}"
                "Mend that, and use triloop figure."
            ) from failure
        return path

    def save_figure(self, folder: str | os.PathLike[str]) -> Path:
        """Write figure.png and figure.svg alone, and return the path of the first.

        Parameters
        ----------
        folder : str or path
        """
        data_file = user_path(folder, "The folder") / DATA_FILE
        with amending(data_file) as stage:
            draw_into(stage, self)
            return saved_as(data_file, "figure.png")

    def _write_tables(self, folder: Path) -> None:
        write_trials(self.data, folder / "trials.csv")

    def _claims_in_the_file(self) -> list[dict[str, Any]]:
        return [claim.as_json() for claim in self.claims]


def write_beside_the_data(result: Result, folder: Path) -> Exception | None:
    """Write all but the data file. What a user's own figure raises is returned, so that it does
    not cost them the run's data."""
    claims = [claim.as_json() for claim in result.claims]
    (folder / "claims.json").write_text(json.dumps(claims, indent=2) + "\n")
    result._write_tables(folder)
    for write in result.writers:
        write(result.data, folder)
    try:
        if result.draw:
            draw_into(folder, result)
    except OSError:
        raise
    except Exception as error:
        return error
    return None


def draw_into(folder: Path, result: Result) -> None:
    import matplotlib

    figure = result.figure()
    # Text stays text, so that it can be edited for a paper. With fixed identifiers and no date,
    # the same figure is the same file.
    with GLOBAL_STATE, matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(folder / "figure.png", dpi=PNG_DPI)
        # The first drawing has settled the layout, but for its solver's last digits.
        figure.set_layout_engine(None)
        for axes in figure.axes:
            left, bottom, width, height = axes.get_position(original=True).bounds
            axes.set_position((round(left, 8), round(bottom, 8), round(width, 8), round(height, 8)))
        figure.savefig(folder / "figure.svg", dpi=PNG_DPI, metadata={"Date": None})


def _large(dataset: xr.Dataset) -> list[Any]:
    return [name for name, values in dataset.items() if values.nbytes > 100_000]


def data_file_of(folder: object) -> Path:
    """A result is named by its folder, or by the data file itself."""
    path = user_path(folder, "A saved result")
    file = path if path.suffix == ".nc" and not path.is_dir() else path / DATA_FILE
    if not file.is_file():
        raise InputError(f"{path} is not a result folder: there is no {file}.")
    return file


def read_result(folder: object) -> Result:
    """A saved result, without the functions that draw it."""
    file = data_file_of(folder)
    try:
        data = xr.load_dataset(file, engine="h5netcdf", decode_timedelta=False)
        version = int(data.attrs["format_version"])
        if version <= FORMAT_VERSION:
            state = xr.load_dataset(file, engine="h5netcdf", group="state")
            claims = [Claim.from_json(claim) for claim in json.loads(data.attrs.pop("claims"))]
            data.attrs.pop(FILES, None)
            return Result(data, claims, state)
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{file} is damaged, or is not a triloop result ({error}).") from error
    raise InputError(
        f"{file} has format {version}, and this triloop reads up to {FORMAT_VERSION}. Upgrade it."
    )
