"""Each striatal protocol's warm time as a command, and its claims on seeds not used in tuning."""

import tempfile

from measuring import claims_of, command

SEED = 3000
RUNS = [
    ("td-prediction", "rate"),
    ("dopamine-window", "slice"),
    ("distal-reward", "paper"),
    *(
        (name, preset)
        for name in ("dopamine-conditioning", "conditioning", "blocking", "extinction")
        for preset in ("rate", "spiking")
    ),
]


for name, preset in RUNS:
    claims_of(name, seed=SEED, preset=preset, subjects=20 if name == "distal-reward" else None)
    with tempfile.TemporaryDirectory() as folder:
        seconds, _ = command("run", name, "--preset", preset, "--out", folder)
        print(f"  whole command: {seconds:.1f} s")
for preset in ("rate", "spiking"):
    for delay in ("0.5s", "1.73s", "3s"):
        claims_of("dopamine-conditioning", seed=SEED, preset=preset, delay=delay)
