"""Saccades that keep overshooting their target grow shorter, if the error reaches the olive.

The target steps back while the eye moves. The error that is left is seen 100 ms later, and the
cerebellum learns to brake the brainstem's burst.
"""

import numpy as np
from brian2 import ms

import triloop
from triloop.circuits import Pathway, Population, cerebellum
from triloop.experiment import Final, Protocol, Pulse, Trial, lesion

EYE = """dposition/dt = burst * (1 - brake) / (50*ms) : 1
overshoot = seen * clip(position - target, -0.1, 0.1) : 1"""
ports = dict.fromkeys(("burst", "brake", "target", "seen"), "1")
circuit = cerebellum("rate").with_parts(
    Population("eye", 1, EYE, ports=ports, before_trial="position = 0"),
    Pathway("fastigial", "output", "eye.brake", 0.5),
    Pathway("retina", "eye", "olive.error", 10.0, transmits="overshoot"),
)


def experiment(naive):
    p = naive.parameters
    command = Pulse("mossy.input", np.arange(p.mossy_fibres) < p.mossy_fibres / 10, -150 * ms)
    saccade = Pulse("eye.burst", 1, duration=50 * ms), Pulse("eye.seen", 1, 150 * ms, 50 * ms)

    def trials(kind, target, count):
        stimuli = command, *saccade, Pulse("eye.target", target)
        return Trial(kind, *stimuli, window=(-300 * ms, 300 * ms)) * count

    session = [
        trials("before", 1, 50),
        trials("step back", 1 - p.step, p.trials),
        trials("after", 1, 200),
    ]
    groups = naive.split(group={"intact": None, "no error": lesion("retina")})
    return groups.run(session, {"gain": Final("eye.position")}).data


protocol = Protocol.of("saccade-adaptation", circuit, experiment, trials=200, step=0.25)

if __name__ == "__main__":
    triloop.main(protocol)
