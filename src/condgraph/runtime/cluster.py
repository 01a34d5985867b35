"""Dask, which joblib drives like any of its backends."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from condgraph.core.errors import InputError

_CONNECT_SECONDS = 10


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send parallel work to the Dask scheduler at `address`. With None, change nothing."""
    if address is None:
        yield
        return
    import joblib

    with _connect(address) as client, joblib.parallel_config("dask", client=client):
        try:
            joblib.effective_n_jobs()  # waits for the first worker
        except TimeoutError:
            raise InputError(
                f"The Dask scheduler at {address!r} has no workers. Start some with `dask worker`."
            ) from None
        yield


def sent_once(function: Any, backend: Any) -> Any:
    """What tasks should carry in place of a function and its data: on Dask, a reference to them.

    The function is the result of a task, not scattered, so it outlives any worker that holds it.
    """
    if not hasattr(backend, "client"):
        return function
    import cloudpickle  # type: ignore[import-untyped]

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return backend.client.submit(cloudpickle.loads, cloudpickle.dumps(function), pure=False)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask. Install condgraph[dask].") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"There is no Dask scheduler at {address!r}: {error}. Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
