"""A finished run: one labelled dataset, its claims, and the state to continue from."""

import io
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from triloop.core.claims import Claim
from triloop.core.errors import InputError
from triloop.core.folder import DATA_FILE, FILES, amending, list_files, saved_as, staged
from triloop.core.paths import user_path
from triloop.core.tables import write_trials
from triloop.core.threads import GLOBAL_STATE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1
PNG_DPI = 200
_MOST_SHOWN = 30


@dataclass(frozen=True)
class Result:
    data: xr.Dataset
    claims: Sequence[Claim]
    state: xr.Dataset
    draw: Callable[[xr.Dataset], "Figure"] | None = None
    writers: Sequence[Callable[[xr.Dataset, Path], object]] = field(default=())
    """Each writes further files of the result folder, such as sound."""

    def __repr__(self) -> str:
        verdicts = {True: "holds", False: "DOES NOT HOLD", None: "not judged"}
        lines = [f"<Result of {self.data.protocol}, {self.data.sizes['subject']} subjects>"]
        lines += [f"  {claim.name}: {verdicts[claim.holds]}" for claim in self.claims[:_MOST_SHOWN]]
        lines += ["  ..."] * (len(self.claims) > _MOST_SHOWN)
        return "\n".join(lines + [f"  {note}" for note in self.notes])

    @property
    def parameters(self) -> dict[str, Any]:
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
        if self.draw is None:
            raise InputError(
                f"The figure of {self.data.protocol} is drawn by a function in its own script. "
                "Call that function with triloop.load(DIR).data."
            )
        return self.draw(self.data)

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
            write_beside_the_data(stage, self)
            files = list_files(stage, path / DATA_FILE)
            # A sweep's claims are variables of its data.
            claims = [] if "varied" in self.data.attrs else _claims_as_json(self)
            data = self.data.assign_attrs({FILES: files, "claims": json.dumps(claims)})
            # HDF5 crashes if a disk fills up under it, so it writes to memory.
            image = io.BytesIO()
            for dataset, group, mode in (data, None, "w"), (self.state, "state", "a"):
                packing = {name: {"zlib": True, "complevel": 1} for name in _large(dataset)}
                options: dict[str, Any] = {"mode": mode, "group": group, "encoding": packing}
                dataset.to_netcdf(image, engine="h5netcdf", **options)
            (stage / DATA_FILE).write_bytes(image.getbuffer())
        return path

    def save_figure(self, folder: str | os.PathLike[str]) -> Path:
        """Write figure.png and figure.svg alone, and return the path of the first."""
        data_file = user_path(folder, "The folder") / DATA_FILE
        with amending(data_file) as stage:
            draw_into(stage, self)
            return saved_as(data_file, "figure.png")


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


def write_beside_the_data(folder: Path, result: Result) -> None:
    (folder / "claims.json").write_text(json.dumps(_claims_as_json(result), indent=2) + "\n")
    if result.draw:
        draw_into(folder, result)
    write_trials(result.data, folder / "trials.csv")
    for write in result.writers:
        write(result.data, folder)


def _claims_as_json(result: Result) -> list[dict[str, Any]]:
    return [claim.as_json() for claim in result.claims]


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
