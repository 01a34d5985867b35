"""Every speed benchmark that has a peer, one after another. It takes about half an hour."""

import subprocess
import sys

from harness import HERE

SCRIPTS = [
    "graphical_lasso.py",
    "ebic_path.py",
    "neighborhood.py",
    "stepwise.py",
    "discrete.py speed",
    "imperfect_speed.py",
    "latent_speed.py",
    "joint.py speed",
    "bootstrap.py",
]

if __name__ == "__main__":
    for script in SCRIPTS:
        print(f"\n## {script}", flush=True)
        subprocess.run([sys.executable, *script.split()], cwd=HERE, check=True)
