"""Every claim on 20 seeds that were not used in tuning. It rewrites protocols/audit.json.

    python benchmarks/audit.py [NAME]...

The points are kept in results/audit, so that a run which is stopped goes on from where it was.
"""

import json
import sys
from pathlib import Path

import triloop
from triloop.catalog import VARIANTS

SEEDS = range(4000, 4020)
ROOT = Path(__file__).parent.parent
FILE = ROOT / "protocols" / "audit.json"


def main() -> None:
    for name in sys.argv[1:] or [entry["name"] for entry in triloop.list_protocols()]:
        for preset in (None, *VARIANTS.get(name, ())):
            run = f"{name}-{preset}" if preset else name
            folder = ROOT / "results" / "audit" / run
            data = triloop.sweep(name, {"seed": SEEDS}, preset=preset, out=folder, resume=True).data
            held = (data.claim_holds == 1).sum("seed").to_series().to_dict()
            audit = json.loads(FILE.read_text())
            audit = {
                "seeds": len(SEEDS),
                "held": dict(sorted((audit["held"] | {run: held}).items())),
            }
            FILE.write_text(json.dumps(audit, indent=1) + "\n")
            print(
                run,
                {claim: count for claim, count in held.items() if count < len(SEEDS)},
                flush=True,
            )


if __name__ == "__main__":
    main()
