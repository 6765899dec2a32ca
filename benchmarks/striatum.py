"""Each striatal protocol's claims on seeds not used in tuning."""

from measuring import claims_of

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
for preset in ("rate", "spiking"):
    for delay in ("0.5s", "1.73s", "3s"):
        claims_of("dopamine-conditioning", seed=SEED, preset=preset, delay=delay)
