"""Every comparison with a peer, as in docs/speed.md. Each runs in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

PARTS = (
    "speed.py",
    "device.py",
    "device_peers.py",
    "spiking.py",
    "cerebellum_speed.py",
    "cerebellum_speed.py --cores 2",
    "networks_speed.py",
    "action.py subjects sizes",
)

# ANNarchy looks for its build tools on the path.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for part in PARTS:
    print(f"\n{part}", flush=True)
    subprocess.run([sys.executable, *part.split()], check=True, cwd=Path(__file__).parent)
