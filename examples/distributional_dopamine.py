"""Critics that weigh good and bad news unequally learn different expectiles of the same reward."""

import triloop
from triloop.figures.style import lines

RULE = "dw/dt = 2 * abs(optimism - int(dopamine < 0)) * rate * dopamine * trace / step : 1"


def asymmetric(circuit):
    return circuit.with_equation("corticostriatal", RULE, optimism=circuit.resolved.optimism)


protocol = triloop.get_protocol("conditioning").adapted(asymmetric, "expectiles", optimism=0.5)

if __name__ == "__main__":
    gamble = {"design": {"gamble": {"training": "300 A+ p=0.5"}}, "dopamine_gain": "4Hz"}
    result = triloop.sweep(protocol, {"optimism": [0.1, 0.3, 0.5, 0.7, 0.9]}, **gamble)
    values = result.data.value.mean(("subject", "group")).rolling(trial=20).mean()
    print(values.isel(trial=-1).to_pandas())
    lines(values, "trial").savefig("distributional-dopamine.png", dpi=200)
