"""Brian2 scripts on the device, against Brian2's runtime."""

import brian2
import numpy as np
import pytest
from brian2 import (
    EventMonitor,
    Hz,
    Network,
    NetworkOperation,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    PopulationRateMonitor,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    TimedArray,
    ms,
)
from scripts import assert_agrees, contents, on_triloop

from triloop import InputError
from triloop.circuits import acdc, spike_trains
from triloop.engine.devices import NumpyDevice, using


@brian2.implementation("cpp", "double squash(double x) { return x / (1 + fabs(x)); }")
@brian2.check_units(x=1, result=1)
def squash(x):
    return x / (1 + abs(x))


TERMS = [
    "0.3 * sin(7*v) + 0.1 * cos(t/ms)",
    "0.1 * log(1 + v*v) + 0.1 * abs(v)**1.5",
    "0.2 / exprel(-v) + 0.1 / exp(v)**0.3",
    "0.3 * wave(t, i % 2) + 0.1 * (kind // 2)",
    "0.3 * squash(v) + 0.1 * clip(floor(3*v), 0, 2)",
    "0.2 * tanh(total) + 0.1 * sqrt(tau/ms)",
]
SUMMING = [
    "total_post = v_pre : 1 (summed)",
    "total_post = u * tanh(v_pre) : 1 (summed)\n"
    "du/dt = (exp(-v_post) * v_pre - u) / ms : 1 (clock-driven)",
]
PLASTIC = "w : 1\ndx/dt = -x/(9*ms) : 1 (event-driven)\ndy/dt = -y/(7*ms) : 1 (event-driven)"


def random_script(seed):
    rng, dt = np.random.default_rng(seed), 0.25 * ms
    size = int(rng.integers(20, 70))
    equations = f"""
    dv/dt = (1.3 - v + {TERMS[seed % len(TERMS)]}) / tau : 1 (unless refractory)
    tau : second (constant)\nkind : integer\ntotal : 1\nsmall : 1"""
    cells = NeuronGroup(
        size,
        equations,
        threshold="v > 1",
        reset="v = 0; kind += 1; small += 0.125",
        refractory=["1*ms", "v < 0.01 and t - lastspike < tau/4"][seed % 2],
        events={"low": "v < -0.02"},
        dtype={"small": np.float32},
        method=["euler", "rk2", "rk4"][seed % 3],
        dt=dt,
        name="cells",
    )
    cells.v, cells.tau = rng.random(size), rng.uniform(3, 9, size) * ms
    edge = int(rng.integers(3, size // 2))
    inputs = SpikeGeneratorGroup(3, [0, 1, 2], [1, 3, 4] * ms, period=5 * ms, dt=dt, name="inputs")
    rules = {
        "on_pre": "v += w; x += 1; w = clip(w - 0.001*y, 0, 0.02)",
        "on_post": "y += 1; w += 0.001*x",
    }
    made = [
        Synapses(cells[:edge], cells[edge:], PLASTIC, **rules, dt=dt, name="plastic"),
        Synapses(cells[edge:], cells, on_pre="v -= 0.013", dt=dt, name="fixed"),
        Synapses(inputs, cells[1:-1], on_pre="v += 0.11", delay=1 * ms, dt=dt, name="driving"),
        Synapses(cells[3:], cells[2:], SUMMING[seed % 2], dt=2 * dt, name="summing"),
    ]
    for synapses in made:
        pairs = np.nonzero(rng.random((len(synapses.source), len(synapses.target))) < 0.7)
        # In half of the scripts, in no order and with some pairs twice.
        chosen = rng.integers(0, pairs[0].size, pairs[0].size) if seed % 2 else slice(None)
        synapses.connect(i=pairs[0][chosen], j=pairs[1][chosen])
    plastic, fixed = made[:2]
    plastic.w, plastic.delay = 0.01, 1 * ms
    fixed.delay = rng.integers(0, 12, len(fixed)) * dt
    monitors = [
        SpikeMonitor(cells[edge:], ["v"], name="spikes"),
        EventMonitor(cells, "low", name="lows"),
        PopulationRateMonitor(cells[:edge], name="rates"),
        StateMonitor(cells, ["v", "kind"], [0, size - 1], dt=3 * dt, name="states"),
        StateMonitor(plastic, "w", [0, 2], name="weights"),
    ]
    network = Network(cells, inputs, made, monitors)
    names = {"wave": TimedArray(rng.random((9, 2)), 2 * ms), "squash": squash}
    network.run(12 * ms, namespace=names)
    network.store()
    network.run(3 * ms, namespace=names)
    network.restore()
    cells.v[:3], fixed.delay = 0.5, fixed.delay[:][::-1]
    network.run(15 * ms, namespace=names)
    assert monitors[0].num_spikes > size / 2
    return contents(network)


@pytest.mark.parametrize("seed", range(6))
def test_random_scripts_agree(seed, monkeypatch):
    if seed >= 3:
        monkeypatch.setattr("triloop.engine.device.traces.FEWEST_SYNAPSES", 1)
    assert_agrees(lambda: random_script(seed))


def test_python_can_be_in_the_loop():
    def script():
        cells = NeuronGroup(
            9,
            "dv/dt = drive/ms : 1\ndrive : 1",
            threshold="v > 1",
            reset="v = 0",
            method="euler",
            name="cells",
        )
        spikes, seen = SpikeMonitor(cells, name="spikes"), []

        def control(t):
            seen.append((t / ms, spikes.num_spikes, len(cells.spikes)))
            cells.drive = np.arange(9) / (1.37 + spikes.num_spikes)
            if t > 6 * ms:
                network.stop()

        network = Network(cells, spikes, NetworkOperation(control, dt=0.3 * ms, when="end"))
        network.run(10 * ms)
        return contents(network) | {"seen": seen}

    assert_agrees(script)


def delayed_spikes():
    inputs = SpikeGeneratorGroup(3, [0, 1, 2], [1, 8, 9.9] * ms, name="inputs")
    cell = NeuronGroup(1, "heard : 1", name="cell")
    synapses = Synapses(inputs, cell, on_pre="heard += t/ms", name="synapses")
    synapses.connect()
    synapses.delay = [5, 4, 0.1] * ms
    return Network(inputs, cell, synapses)


@pytest.mark.parametrize("when", ["start", "after_thresholds", "end"])
def test_a_network_that_is_stored_during_a_run_keeps_its_spikes(when):
    def script():
        network = delayed_spikes()
        network.add(NetworkOperation(lambda: network.store(), dt=10 * ms, when=when))
        network.run(2 * ms)
        network.run(16 * ms)
        network.restore()
        network.run(8 * ms)
        assert network["cell"].heard[0] > 20
        return contents(network)

    assert_agrees(script)


@pytest.mark.parametrize("to_triloop", [True, False])
def test_a_stored_file_moves_between_devices(to_triloop, tmp_path):
    first, second = (using(NumpyDevice()), on_triloop())[:: 1 if to_triloop else -1]
    with first:
        (network := delayed_spikes()).run(10 * ms)
        network.store(filename=tmp_path / "stored")
    with second:
        (network := delayed_spikes()).restore(filename=tmp_path / "stored")
        network.run(10 * ms)
        assert network["cell"].heard[0] == pytest.approx(6 + 12 + 10)


def test_a_network_that_brians_runtime_has_begun_goes_on():
    with using(runtime := NumpyDevice()):
        (network := delayed_spikes()).run(10 * ms)
    with on_triloop():
        network.run(10 * ms)
    with using(runtime):
        assert network["cell"].heard[0] == pytest.approx(6 + 12 + 10)


def test_built_objects_are_at_the_start_of_a_trial():
    trains = spike_trains("taps", 2, [([0, 1], [1, 2] * ms)])
    with on_triloop():
        model = acdc().with_parts(trains).build()
        spikes = SpikeMonitor(model.groups["taps"])
        Network(*model.objects, spikes).run(4 * ms, namespace={})
        assert list(zip(spikes.i, spikes.t / ms, strict=True)) == [(0, 1), (1, 2)]


def test_an_error_in_python_reaches_the_script():
    with on_triloop(), pytest.raises(ZeroDivisionError):
        Network(NetworkOperation(lambda: 1 / 0)).run(1 * ms)


def test_a_circuits_objects_run():
    def script():
        network = Network(*acdc(go_noise=0).build(seed=1).objects)
        network.run(30 * ms, namespace={})
        return contents(network)

    assert_agrees(script)


def test_random_inputs_have_their_distributions_and_follow_the_seed():
    def script(seed):
        brian2.seed(seed)
        cells = NeuronGroup(20_000, "few : 1\nmany : 1\nnormal : 1\ncount : 1")
        cells.run_regularly("normal = randn()\ncount = poisson(3 + 27*(i % 2))")
        # Brian2 would order these by their names, which depend on the garbage of earlier runs.
        inputs = [
            PoissonInput(cells, name, n, 200 * Hz, 1, order=k)
            for k, (name, n) in enumerate((("few", 100), ("many", 5000)))
        ]
        spikes = SpikeMonitor(source := PoissonGroup(20_000, 1000 * Hz))
        Network(cells, inputs, source, spikes).run(0.1 * ms)
        return [
            cells.few[:],
            cells.many[:],
            cells.normal[:],
            cells.count[::2],
            cells.count[1::2],
            spikes.count[:],
        ]

    with on_triloop():
        found, again, other = script(1), script(1), script(2)
    moments = [(2, 1.96), (100, 98), (0, 1), (3, 3), (30, 30), (0.1, 0.09)]
    for values, same, differing, (mean, variance) in zip(found, again, other, moments, strict=True):
        assert abs(values.mean() - mean) < 4 * (variance / values.size) ** 0.5
        assert values.var() == pytest.approx(variance, rel=0.07)
        assert np.array_equal(values, same) and not np.array_equal(values, differing)


def test_only_changed_equations_compile(tmp_path, monkeypatch):
    monkeypatch.setenv("TRILOOP_CACHE", str(tmp_path))
    with on_triloop():
        for size, rate in (3, 1.5), (40, 2.5):
            cells = NeuronGroup(size, "dv/dt = rate * 0.713 / ms : 1", method="euler")
            network = Network(cells, StateMonitor(cells, "v", True))
            for duration in 1, 2:
                network.run(duration * ms, namespace={"rate": rate})
            assert cells.v[:] == pytest.approx(3 * 0.713 * rate)
    assert len(list(tmp_path.rglob("model.so"))) == 1


def test_progress_is_reported_from_start_to_end():
    shares = []
    with on_triloop():
        network = Network(NeuronGroup(1, "v : 1"))
        network.run(1 * ms, report=lambda _, share, *__: shares.append(share))
    assert shares == [0, 1]


def test_a_profile_names_each_object_and_finds_the_costly_one():
    with on_triloop():
        few = NeuronGroup(2, "dv/dt = sin(v)/ms : 1", method="euler", name="few")
        many = NeuronGroup(9000, "dv/dt = sin(v)/ms : 1", method="euler", name="many")
        network = Network(few, many)
        network.run(20 * ms, profile=True)
        assert [name for name, _ in network.profiling_info] == [
            "many_stateupdater",
            "few_stateupdater",
        ]


def test_all_that_cannot_run_is_named_in_one_message():
    with on_triloop():
        solved = NeuronGroup(1, "dv/dt = -v/ms : 1", method="gsl", name="solved")
        soma = brian2.Soma(10 * brian2.um)
        shaped = brian2.SpatialNeuron(soma, "Im = 0*amp/meter**2 : amp/meter**2", name="shaped")
        with pytest.raises(
            InputError, match=r"(?s)(?=.*solved is integrated by GSL).*shaped is a Spat"
        ):
            Network(solved, shaped).run(1 * ms)
