"""What a resample costs on a local Dask cluster, and so on 100 workers. Argument: the resamples.

The client and the scheduler share this process, and their work is the part that cannot be divided.
"""

import sys
import time

from distributed import LocalCluster
from harness import duration, print_header, print_row, table

import condgraph as cg
from condgraph.runtime.cluster import on_cluster

CASES = [
    ("bfi", cg.GraphicalLasso(select=cg.EBIC(refit=False))),
    ("ability", cg.NeighborhoodSelection(family="ising")),
    ("stocks", cg.GraphicalLasso(0.3)),
]
LOOPBACK = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}


def cpu_per_resample(estimator, rows, count, n_jobs=None):
    start = time.process_time()
    cg.bootstrap_edges(estimator, rows, count, n_jobs)
    return (time.process_time() - start) / count


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    print_header("Data", "A fit", "Client and scheduler", "Estimated gain on 100 workers")
    for name, estimator in CASES:
        rows = table(name)
        cpu_per_resample(estimator, rows, 1)  # loads the compiled code
        fit = cpu_per_resample(estimator, rows, max(count // 10, 1), n_jobs=1)
        cluster = LocalCluster(
            n_workers=2, threads_per_worker=1, dashboard_address=None, **LOOPBACK
        )
        with cluster, on_cluster(cluster.scheduler_address):
            cpu_per_resample(estimator, rows, 20)  # the same on the workers
            serial = cpu_per_resample(estimator, rows, count)
        print_row(name, duration(fit), duration(serial), f"{fit / (serial + fit / 100):.0f}x")
