import matplotlib
import numpy as np
import pytest
from PIL import Image

import triloop
from triloop.figures.acdc.animation import write_animation


def test_the_learning_curves_are_the_data_and_the_users_style_is_kept(learned):
    before = dict(matplotlib.rcParams)
    curve = learned.figure().axes[0].lines[0]
    np.testing.assert_array_equal(curve.get_ydata(), learned.data.onset[0, :, 0].dropna("trial"))
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    "name", ["learn", "shift", "rescale", "rhythm", "variability", "dynamics", "song"]
)
def test_one_untrained_action_can_be_saved(name, tmp_path):
    triloop.run(f"acdc-{name}", targets="100ms", trials=0, subjects=1, out=tmp_path)
    assert np.ptp(np.asarray(Image.open(tmp_path / "figure.png"))) > 0


def test_the_animation_moves(learned, tmp_path):
    with Image.open(write_animation(learned.data, tmp_path)) as animation:
        first = np.asarray(animation.convert("L"))
        animation.seek(animation.n_frames // 2)
        assert animation.n_frames > 100
        assert (np.asarray(animation.convert("L")) != first).mean() > 0.005
