"""What a resample costs on a local Dask cluster, and so on 100 workers. Argument: the resamples.

What cannot be divided is the work of the client and the scheduler, which share this process: a cost
for each task, and one for collecting each resample.
"""

import sys
import time

import joblib
from distributed import LocalCluster
from harness import duration, print_header, print_row, table

import condgraph as cg
from condgraph.runtime.processes import _TASK_SECONDS, on_cluster

CASES = [
    ("bfi", cg.GraphicalLasso(select=cg.EBIC(refit=False))),
    ("ability", cg.NeighborhoodSelection(family="ising")),
    ("stocks", cg.GraphicalLasso(0.3)),
]
LOOPBACK = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}


def cpu_per_task(count):
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, **LOOPBACK)
    with cluster, on_cluster(cluster.scheduler_address):
        start = time.process_time()
        joblib.Parallel(batch_size=1, pre_dispatch="all")(map(joblib.delayed(abs), range(count)))
        return (time.process_time() - start) / count


def cpu_per_resample(estimator, rows, count, n_jobs):
    """In this process, beyond the cost of a call with one resample."""
    times = []
    for resamples in (1, 1, 1 + count):  # the first loads the compiled code
        start = time.process_time()
        cg.bootstrap_edges(estimator, rows, resamples, n_jobs)
        times.append(time.process_time() - start)
    return (times[2] - times[1]) / count


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    costs = {
        name: [cpu_per_resample(model, table(name), *run) for run in ((count // 10, 1), (count, 2))]
        for name, model in CASES
    }
    task = cpu_per_task(count)
    print_header("Data", "A fit", "Collecting it", "A task", "Estimated gain on 100 workers")
    for name, (fit, collecting) in costs.items():
        serial = collecting + task * fit / _TASK_SECONDS
        gain = fit / max(serial, fit / 100)
        print_row(name, *map(duration, (fit, collecting, task)), f"{gain:.0f}x")
