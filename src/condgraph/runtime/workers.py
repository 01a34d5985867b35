# mypy: ignore-errors
from typing import Any

from condgraph.runtime.parallel import parallel_map


def repeat(function, count, activity, n_jobs, size) -> Any:  # forwarding
    return parallel_map(
        function, range(count), n_jobs, activity=activity, all_cores=True, process_bytes=size
    )
