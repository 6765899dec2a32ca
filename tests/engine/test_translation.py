"""A model that comes from the cache is the one that Brian2 would have given."""

from dataclasses import replace

import numpy as np
import pytest

import triloop
from triloop.circuits import Anatomy, Circuit, Population, acdc
from triloop.core.parameters import Parameters
from triloop.engine import Phase, Simulator
from triloop.engine.native import translation
from triloop.running.request import resolve


@pytest.fixture
def forget(tmp_path, monkeypatch):
    """An empty cache of translations, and a function that leaves only what is on disk."""
    monkeypatch.setattr(translation, "cache_folder", lambda: tmp_path)
    return translation._in_memory.clear


def translated(circuit, may_build=True):
    def model():
        assert may_build
        made.append(Simulator(circuit.assembly.model, "numpy"))
        return made[0].model

    made = []
    return translation.translated(circuit.assembly.maker.cache_key(), model)


def with_other_values(circuit):
    def scaled(part):
        return replace(part, parameters={k: 1.5 * v for k, v in part.parameters.items()})

    anatomy = replace(
        circuit.anatomy,
        populations=tuple(map(scaled, circuit.anatomy.populations)),
        pathways=tuple(
            replace(p, rule=p.rule and scaled(p.rule)) for p in circuit.anatomy.pathways
        ),
    )
    return Circuit(circuit.parameters, lambda _: anatomy)


@pytest.mark.parametrize("name", ["acdc-learn", "distal-reward", "two-step", "eyeblink", "xor"])
def test_other_values_in_a_saved_translation_equal_a_new_one(name, forget):
    circuit = resolve(triloop.get_protocol(name), {}).circuit
    other = with_other_values(circuit)
    first = translated(circuit)
    forget()
    saved = translated(other, may_build=False)
    simulator = Simulator(other.assembly.model, "numpy")
    new = translation.Translation.of(simulator.model)
    assert translation._encoded(first) != translation._encoded(new)
    assert (saved.source, saved.program.operations) == (new.source, new.program.operations)
    np.testing.assert_equal(saved.program.fixed, new.program.fixed)
    assert translation._encoded(saved.outline) == translation._encoded(new.outline)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:500], lambda b: b[:900] + b[950:]])
def test_a_damaged_translation_is_made_again(damage, forget, tmp_path):
    intact = translated(acdc())
    (file,) = tmp_path.glob("models/*")
    file.write_bytes(damage(file.read_bytes()))
    forget()
    assert translated(acdc()).source == intact.source
    forget()
    assert translated(acdc(), may_build=False).source == intact.source


def test_a_parameter_does_not_replace_a_constant_of_brian2s(forget):
    cells = Population("cells", 3, "x : 1", parameters={"N": 7.0}, each_step="x = N")
    circuit = Circuit(Parameters(), lambda _: Anatomy(acdc().anatomy.dt, (cells,)))
    maker = circuit.assembly.maker
    simulator = Simulator(maker.model, cache_key=maker.cache_key())
    (outcome,) = simulator.run([circuit.initial_state()], Phase(1, circuit.anatomy.dt))
    assert list(outcome.state.values["cells.x"]) == [3] * 3
