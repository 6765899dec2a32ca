"""Low dopamine weakens the drive from Go to Action, and slows a learned sequence."""

import triloop
from triloop.figures.style import lines


def depleted(circuit):
    return circuit.lesion("go_action", share=1 - circuit.resolved.dopamine)


protocol = triloop.get_protocol("acdc-learn").adapted(depleted, "low-dopamine", dopamine=1.0)

if __name__ == "__main__":
    healthy = triloop.run("acdc-learn", duration="2s")
    result = triloop.sweep(protocol, {"dopamine": [0.5, 0.7, 0.85, 1]}, from_=healthy, trials=0)
    onsets = result.data.playback.mean("subject", keep_attrs=True)
    print(onsets.to_pandas())
    lines(onsets, "dopamine", marker="o").savefig("low-dopamine.png", dpi=200)
