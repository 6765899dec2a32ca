"""Writing a learning rule into the equations of a pathway and of its two sides."""

import ast
import re
from collections.abc import Collection

import sympy

from triloop.circuits import _equations as text
from triloop.circuits._building.blueprint import Blueprint, statements, zero
from triloop.circuits.population import Population
from triloop.core.errors import InputError
from triloop.plasticity import Rule, Traces

Side = tuple[Population, Blueprint]
_CHANGES_WEIGHT = re.compile(r"\s*w\s*(\*\*|//|[-+*/%]|)=(.*)")


def names_in_pathway(rule: Rule, pathway: str) -> dict[str, str]:
    """Map those of a rule's names that could clash to names with the pathway's in front.

    A variable of the target would silently win over a parameter of its name. Brian2's solver for
    event-driven equations takes a variable such as `trace` for SymPy's function.
    """
    solved = [name for name, line in text.lines(rule.equations).items() if "event-driven" in line]
    names = [*rule.parameters, *(name for name in solved if hasattr(sympy, name))]
    return {name: f"{pathway}_{name}" for name in names}


def bind_rule(
    rule: Rule,
    name: str,
    synapses: Blueprint,
    source: Side,
    target: Side,
    wired: Collection[str],
    arrivals: Blueprint | None,
) -> None:
    """Write a rule into the blueprints of a pathway's synapses, source and target.

    `wired` lists the third factors that wires hand to the synapses themselves. `arrivals` brings
    each spike back to its own cell after the pathway's delay, for that cell's traces.
    """
    names = names_in_pathway(rule, name)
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
            in_group = names | own | {role: activity}
            _add_traces(traces, group, in_group, rule.forgets)
            if arrivals and role == "pre":
                arrivals.add_on_spike("on_pre", text.renamed(traces.on_spike, in_group))
            else:
                group.add_on_spike("reset", text.renamed(traces.on_spike, in_group))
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
    # These flags are for synapses. A unit's traces are few, and are updated at every step.
    equations = re.sub(r"\((event|clock)-driven\)", "", text.renamed(traces.equations, names))
    group.equations += text.lines(equations).values()
    group.ports |= traces.ports
    group.each_step[-1] += statements(text.renamed(traces.each_step, names))
    for trace, unit in text.state_units(equations).items():
        # Exactly zero lets an engine skip the synapses of a unit that has long been silent.
        floor = "silence" if unit == "1" else f"silence * {unit}"
        group.each_step[-1].append(f"{trace} *= int(abs({trace}) > {floor})")
        if forgets:
            group.before_trial.append(f"{trace} = {zero(unit)}")


def _add_to_synapses(rule: Rule, synapses: Blueprint, names: dict[str, str]) -> None:
    fixed_weight = synapses.equations.pop(0)
    unit = text.state_units(fixed_weight.replace("(constant)", ""))["w"]
    equations = text.renamed(rule.equations, names)
    change = text.derivative(equations, "w")
    own = dict(text.lines(equations))
    if not change and "=" in own.get("w", ""):
        raise InputError(f"In {rule.name}, w is a state: give dw/dt, or change it in a statement.")
    own["w"] = f"dw/dt = learning * ({change}) : {unit}" if change else f"w : {unit}"
    synapses.equations[:0] = [*map(_clock_driven, own.values()), "learning : 1 (shared, constant)"]
    synapses.initial["learning"] = 1.0
    if rule.dt is not None:
        synapses.options["dt"] = rule.dt
    if rule.forgets:
        others = {name: u for name, u in text.state_units(equations).items() if name != "w"}
        synapses.before_trial += [f"{name} = {zero(unit)}" for name, unit in others.items()]
        if "event-driven" in equations:
            synapses.before_trial.append("lastupdate = t")

    clip = []
    if rule.bounds:
        low, high = (text.renamed(str(bound), names) for bound in rule.bounds)
        clip.append(f"w = clip(w, {low}, {high})")
        # The switched form is still a clip, which an engine can skip for an unmoved weight.
        slack = f"1e300 * int(learning == 0) * {unit}"
        synapses.switched[clip[0]] = f"w = clip(w, ({low}) - {slack}, ({high}) + {slack})"
    synapses.each_step[0] += clip if change else []
    if rule.per_trial:
        synapses.after_trial += [f"w += learning * ({text.renamed(rule.per_trial, names)})", *clip]
    for kind, code in ("on_pre", rule.on_pre), ("on_post", rule.on_post):
        code = text.renamed(code, names)
        synapses.add_on_spike(kind, code)
        changes = [it for it in statements(code) if any(map(_CHANGES_WEIGHT.match, it.split(";")))]
        synapses.switched |= {it: "\n".join(map(_switched, it.split(";"))) for it in changes}
        if changes:
            synapses.on_spike[kind] += clip


def _switched(statement: str) -> str:
    """Rewrite a statement so that it leaves `w` alone while learning is off."""
    if not (match := _CHANGES_WEIGHT.match(statement)):
        return statement.strip()
    operator, value = match[1], match[2].strip()
    if operator in ("+", "-") and _is_scaled_by_learning(ast.parse(value, mode="eval").body):
        return statement.strip()
    new = f"w {operator} ({value})" if operator else value
    return f"w = int(learning != 0) * ({new}) + int(learning == 0) * w"


def _is_scaled_by_learning(value: ast.expr) -> bool:
    match value:
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            return _is_scaled_by_learning(left) or _is_scaled_by_learning(right)
    return isinstance(value, ast.Name) and value.id == "learning"


def _clock_driven(line: str) -> str:
    """Flag a synaptic differential equation that has no flag, as Brian2 would warn about it."""
    return f"{line} (clock-driven)" if "/dt =" in line and not line.endswith(")") else line
