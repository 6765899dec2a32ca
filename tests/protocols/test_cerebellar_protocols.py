"""The cerebellar claims hold on fresh seeds, and fail under their controls."""

import numpy as np
import pytest
from claims import assert_holds_and_fails_under_controls, failing

import triloop
from triloop.core.errors import InputError
from triloop.protocols.cerebellum.granule_expansion import dimension

pytestmark = pytest.mark.slow

SMALL = {"granule_cells": 2000}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("pursuit", SMALL | {"subjects": 2}),
        ("eyeblink", {"preset": "rate", "subjects": 3, "granule_cells": 1000}),
        ("vor", {"preset": "rate", "subjects": 1, "granule_cells": 1000}),
        ("granule-expansion", {"subjects": 2}),
    ],
)
def test_claims_hold_and_fail_under_their_controls(name, options):
    result = triloop.run(name, seed=510, **options)

    def fewer(control):
        return {"subjects": 1} if control in ("no-learning", "no-olive", "linear") else {}

    assert_holds_and_fails_under_controls(result, name, fewer, seed=510, **options)


@pytest.mark.parametrize(
    ("isi", "options"), [(250, {"subjects": 1}), (750, SMALL | {"subjects": 2})]
)
def test_spiking_eyeblink_at_both_ends_of_the_range(isi, options):
    result = triloop.run("eyeblink", seed=511, isi=f"{isi}ms", **options)
    assert set(failing(result)) <= {"savings"}  # It is a claim about more subjects than these.
    data = result.data
    assert data.response.dims == data.purkinje_rate.dims == ("subject", "probe", "time")
    assert data.response.isel(probe=0).max() < 0.05
    assert (abs(data.response.isel(probe=-1).idxmax("time") - isi) <= 0.15 * isi).all()


def test_spiking_reflex():
    assert failing(triloop.run("vor", seed=512, subjects=1, **SMALL)) == []


def test_a_blink_is_kept_when_continued_and_lost_without_the_nucleus():
    short = {"subjects": 1, "extinction_trials": 0, "relearning_trials": 0, "repeats": 1}
    trained = triloop.run("eyeblink", preset="rate", seed=513, trials=40, **short)
    continued, lesioned = (
        triloop.run("eyeblink", from_=trained, trials=1, lesion=lesion).data.response.isel(probe=0)
        for lesion in ((), "nucleus")
    )
    assert continued.max() > 0.5 and lesioned.max() == 0


def test_the_reflex_continues_from_pursuit_with_its_own_delay():
    options = {"preset": "rate", "subjects": 1, "quick": True, "granule_cells": 200}
    reflex = triloop.run("vor", from_=triloop.run("pursuit", seed=515, **options), **options)
    assert reflex.data.delay_ms == 100 and not reflex.parameters["rest_between_trials"]


def test_dimension_of_a_known_spectrum_from_fewer_patterns_than_it_has():
    variances = np.linspace(0.1, 3, 1500)
    activity = 2 + np.random.default_rng(514).normal(size=(300, 1500)) * np.sqrt(variances)
    assert dimension(activity) == pytest.approx(variances.sum() ** 2 / (variances**2).sum(), 0.04)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("eyeblink", {"isi": "1min"}, "isi must be from"),
        ("eyeblink", {"trials": 10**9}, "memory"),
        ("pursuit", {"microzones": 1}, "microzones=2"),
        ("pursuit", {"visual_delay": "5s"}, "visual_delay"),
        ("vor", {"frequencies": "1Hz,50Hz"}, "50Hz"),
        ("vor", {"frequencies": "2Hz,1Hz"}, "increasing"),
        ("granule-expansion", {"inputs": "4,400"}, "400 inputs"),
        ("granule-expansion", {"mossy_fibres": 10**5}, "memory"),
    ],
)
def test_bad_requests_are_refused(name, options, cause):
    with pytest.raises(InputError, match=cause):
        triloop.run(name, **options)
