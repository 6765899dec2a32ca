"""Learn a song of 16 notes, then play it faster, slower and as a bossa nova, with no retraining."""

import xarray as xr
from brian2 import ms, second

from triloop.circuits.acdc.parameters import PAPER
from triloop.experiment import (
    NO_LEARNING,
    OURS,
    Auto,
    Claim,
    Cohort,
    InputError,
    parameter,
)
from triloop.figures.acdc.song import draw
from triloop.protocols.acdc.common import (
    ANY_RHYTHM,
    NO_PULSES_CONTROL,
    SAME_RHYTHM,
    PlaybackParameters,
    acdc_protocol,
    follows_pulses,
    playing,
    shown_by,
    trained,
    with_task,
)
from triloop.protocols.acdc.summary import summary, worst_error
from triloop.tasks.acdc.parameters import presets

# The paper's song is given by its onset times alone. The pitches are a plain scale.
SONG = [210, 420, 640, 850, 1070, 1280, 1500, 1710, 1920, 2140, 2350, 2570, 2780, 3000, 3210, 3420]
PUBLISHED_NETWORK = {
    "units": 68,
    "cluster_size": 4,
    "cued_units": 3,
    "go_w_max": 0.5,
    "j_ag_mean": 0.5,
    "j_ag_sd": 0.0,
    "trials": 1200,
    "duration": 3.8 * second,
    # The authors measure errors as a share of the trial, which here is not one second.
    "onset_rate": 0.4 / (3.8 * second),
    "pass_window": 38 * ms,
    "time_by_peak": True,
}


class SongParameters(PlaybackParameters):
    sound: Auto[bool] = parameter(
        None, "whether to write MIDI and WAV, which this protocol always does"
    )

    def derived(self) -> dict[str, object]:
        return super().derived() | {"sound": True}

    def check(self) -> None:
        super().check()
        if not self.sound:
            raise InputError("acdc-song always writes sound. Use acdc-learn for a silent run.")


def experiment(naive: Cohort[SongParameters]) -> xr.Dataset:
    return summary(*trained(naive.adapted(with_task)))


def claims(data: xr.Dataset) -> list[Claim]:
    paper = data.preset == "paper"
    limit = 6 if paper else 2
    players = playing(data)
    bossa_nova = players.played.sel(version="bossa-nova")
    return [
        shown_by(
            data,
            "song-learned",
            f"every note is at most {limit} ms from its target with learning off",
            worst_error(data) <= limit,
            source=PAPER if paper else OURS,
            control=NO_LEARNING,
            tolerates=SAME_RHYTHM if paper else ANY_RHYTHM,
        ),
        follows_pulses("bossa-nova", players, bossa_nova, players.bossa_nova_pulse),
    ]


protocol = acdc_protocol(
    "acdc-song",
    SongParameters,
    experiment,
    presets({"targets": SONG * ms}, paper=PUBLISHED_NETWORK),
    controls=NO_PULSES_CONTROL,
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
