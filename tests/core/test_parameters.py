import numpy as np
import pytest
from brian2 import ms, mV, second
from hypothesis import given
from hypothesis import strategies as st

from triloop import InputError
from triloop.tasks.acdc.parameters import SequenceParameters


@pytest.mark.parametrize(
    "targets",
    [
        "200ms,450ms",
        "0.2 s, 450 ms",
        "[200ms,450ms]",
        [200, 450] * ms,
        [200 * ms, 0.45 * second],
        ["200ms", "450ms"],
    ],
)
def test_spellings_of_a_list_of_times(targets):
    assert SequenceParameters(targets=targets).as_json()["targets"] == ["200ms", "450ms"]


@pytest.mark.parametrize("targets", ["[1ms,2ms],[3ms]", [[1, 2] * ms, [3] * ms]])
def test_a_list_for_each_cue(targets):
    assert SequenceParameters(targets=targets).as_json()["targets"] == [["1ms", "2ms"], ["3ms"]]


@given(st.floats(1e-7, 1e3))
def test_saved_text_reads_back_bit_for_bit(seconds):
    first = SequenceParameters(tau_go=seconds * second, onset_rate=seconds / second)
    again = SequenceParameters(**first.as_json())
    assert (again.tau_go, again.onset_rate) == (first.tau_go, first.onset_rate)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"dt": 1}, "dt needs a unit"),
        ({"dt": 1 * mV}, "dt must be a time"),
        ({"dt": "1kg"}, "dt must be a time"),
        ({"dt": np.nan * ms}, "dt must be finite"),
        ({"dt": "0ms"}, "dt must be above zero"),
        ({"gain": 2 * ms}, "gain is a plain number"),
        ({"gain": "nan"}, "gain must be finite"),
        ({"gian": 1}, "Did you mean 'gain'"),
        ({"targets": "450ms,200ms"}, "200ms comes after 450ms"),
        ({"targets": [200, 450]}, "targets needs a unit"),
        ({"targets": ""}, "at least one"),
    ],
)
def test_bad_values_are_named(values, message):
    with pytest.raises(InputError, match=message):
        SequenceParameters(**values)


@given(
    st.sampled_from(sorted(SequenceParameters.model_fields)),
    st.sampled_from(["0", "-1", "nan", "inf", "1e300", "0ms", "-5ms", "1e300s", "3Hz", "", "auto"]),
)
def test_any_value_is_taken_or_refused_with_our_error(name, value):
    try:
        resolved = SequenceParameters(**{name: value}).resolved()
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert SequenceParameters(**resolved.as_json()) == resolved


def test_values_cannot_be_changed():
    parameters = SequenceParameters()
    with pytest.raises(ValueError, match="read-only"):
        parameters.targets[0][0] = 1 * ms
