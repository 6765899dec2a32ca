"""Writing a learning rule into the equations of a pathway and of its two sides."""

from collections.abc import Collection

from triloop.circuits import equations as text
from triloop.circuits.blueprint import Blueprint, statements, zero
from triloop.core.errors import InputError
from triloop.core.population import Population
from triloop.plasticity import Rule, Traces

Side = tuple[Population, Blueprint]


def bind_rule(
    rule: Rule, name: str, synapses: Blueprint, source: Side, target: Side, wired: Collection[str]
) -> None:
    """`wired` lists the third factors that wires hand to the synapses themselves."""
    # Prefixed, or a variable of the target with the same name would silently win.
    names = {parameter: f"{name}_{parameter}" for parameter in rule.parameters}
    values = {names[parameter]: value for parameter, value in rule.parameters.items()}
    synapses.namespace |= values
    in_synapses = dict(names)
    for role, (population, group), variable, traces, on_spike in (
        ("pre", source, rule.pre, rule.pre_traces, rule.on_pre),
        ("post", target, rule.post, rule.post_traces, rule.on_post),
    ):
        if (on_spike or (traces and traces.on_spike)) and not population.threshold:
            raise InputError(f"{rule.name} needs spikes, and {population.name} has none.")
        activity = str(variable or population.output)
        in_synapses[role] = f"{activity}_{role}"
        if traces:
            own = {trace: f"{name}_{trace}" for trace in text.lines(traces.equations)}
            in_synapses |= {trace: f"{full_name}_{role}" for trace, full_name in own.items()}
            group.namespace |= values
            _add_traces(traces, group, names | own | {role: activity}, rule.forgets)
    for factor, unit in rule.teaching.items():
        if factor in wired:
            in_synapses[factor] = f"{name}_{factor}"
            synapses.equations.append(f"{name}_{factor} : {unit} (linked)")
        else:
            in_synapses[factor] = f"{factor}_post"
            if factor not in text.lines(target[0].equations):
                target[1].ports[factor] = unit
    _add_to_synapses(rule, synapses, in_synapses)


def _add_traces(traces: Traces, group: Blueprint, names: dict[str, str], forgets: bool) -> None:
    equations = text.renamed(traces.equations, names)
    group.equations += text.lines(equations).values()
    group.ports |= traces.ports
    group.each_step[-1] += statements(text.renamed(traces.each_step, names))
    group.add_on_spike("reset", text.renamed(traces.on_spike, names))
    for trace, unit in text.state_units(equations).items():
        # Exactly zero lets an engine skip the synapses of a unit that has long been silent.
        floor = "silence" if unit == "1" else f"silence * {unit}"
        group.each_step[-1].append(f"{trace} *= int(abs({trace}) > {floor})")
        group.before_trial += [f"{trace} = {zero(unit)}"] * forgets


def _add_to_synapses(rule: Rule, synapses: Blueprint, names: dict[str, str]) -> None:
    fixed_weight = synapses.equations.pop(0)
    unit = text.state_units(fixed_weight.replace("(constant)", ""))["w"]
    equations = text.renamed(rule.equations, names)
    change = text.derivative(equations, "w")
    own = dict(text.lines(equations))
    own["w"] = f"dw/dt = learning * ({change}) : {unit}" if change else f"w : {unit}"
    synapses.equations[:0] = [*map(_clock_driven, own.values()), "learning : 1 (shared, constant)"]
    synapses.initial["learning"] = 1.0
    if rule.dt is not None:
        synapses.options["dt"] = rule.dt
    if rule.forgets:
        others = {name: u for name, u in text.state_units(equations).items() if name != "w"}
        synapses.before_trial += [f"{name} = {zero(unit)}" for name, unit in others.items()]

    bounds = text.renamed(", ".join(rule.bounds or ()), names)
    clip = [f"w = clip(w, {bounds})"] if bounds else []
    synapses.each_step[0] += clip if change else []
    if rule.per_trial:
        synapses.after_trial += [f"w += learning * ({text.renamed(rule.per_trial, names)})", *clip]
    for kind, code in ("on_pre", rule.on_pre), ("on_post", rule.on_post):
        synapses.add_on_spike(kind, text.renamed(code, names))
        if any(statement.split()[0] == "w" for statement in statements(code)):
            synapses.on_spike[kind] += clip


def _clock_driven(line: str) -> str:
    """Brian2 warns about a synaptic differential equation that is not flagged."""
    return f"{line} (clock-driven)" if "/dt =" in line and not line.endswith(")") else line
