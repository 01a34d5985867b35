"""The whole `condgraph fit` command, with an empty compilation cache and with a full one."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import data_path, duration, print_header, print_row, seconds

if __name__ == "__main__":
    print_header("Data", "First run", "Later runs")
    for name in sys.argv[1:] or ["bfi", "ptsd_armour", "gss_survey", "ability", "big5", "stocks"]:
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-m", "condgraph", "fit", data_path(name)]
            run = partial(
                subprocess.run,
                [*command, "-o", Path(cache, "edges.csv")],
                env={**os.environ, "NUMBA_CACHE_DIR": cache},
                capture_output=True,
                check=True,
            )
            start = time.perf_counter()
            run()
            print_row(name, duration(time.perf_counter() - start), duration(seconds(run)))
