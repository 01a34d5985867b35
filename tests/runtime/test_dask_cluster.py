"""A real Dask cluster of worker processes on loopback gives the local results."""

import os
import signal
import socket
import time
from functools import partial

import numpy as np
import pytest
from oracles import chain_rows, ignore_advice
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app
from condgraph.runtime import processes, progress
from condgraph.runtime.parallel import parallel_map
from condgraph.runtime.processes import on_cluster

distributed = pytest.importorskip("distributed")
pytestmark = ignore_advice
ROWS = chain_rows(200, 6)


def local_cluster():
    return distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster() as local, distributed.Client(local, set_as_default=False) as client:
        yield client


def remotely(client, call):
    def tasks_run():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = tasks_run()
    with on_cluster(client.scheduler.address):
        result = call()
    assert tasks_run() > before
    return result


@pytest.mark.parametrize(
    "call",
    [
        lambda: [cg.learn_network(ROWS, select="cv")],
        lambda: [cg.learn_network(chain_rows(100, 300), method="neighborhood", alpha=0.4)],
        lambda: [cg.learn_network(ROWS > 0)],
        lambda: cg.NeighborhoodSelection(family="ising").path(ROWS > 0, [0.2, 0.1]),
    ],
    ids=["folds", "blocks of nodes", "a search per node", "warm starts"],
)
def test_fits_equal_the_local_ones(client, call):
    for remote, local in zip(remotely(client, call), call(), strict=True):
        assert remote.edges().equals(local.edges())


def test_the_command_line_takes_a_scheduler(client, survey):
    survey.assign(wave=np.arange(len(survey)) % 2).to_csv("waves.csv", index=False)
    arguments = [
        "compare",
        "waves.csv",
        "--group",
        "wave",
        "--select",
        "ebic",
        "--permutations",
        "40",
    ]
    remote = CliRunner().invoke(app, [*arguments, "--scheduler", client.scheduler.address])
    assert (remote.exit_code, remote.stdout) == (0, CliRunner().invoke(app, arguments).stdout)


def test_the_data_reaches_each_worker_once(client):
    class Data:
        def __init__(self):
            self.copy = os.urandom(8)

        def __reduce__(self):
            return type(self), ()

    def look(data, _):
        time.sleep(0.02)
        return os.getpid(), data.copy

    results = parallel_map(partial(look, Data()), range(40), process_bytes=1)
    found = remotely(client, lambda: list(results))
    copies = set(found[1:])
    assert len(copies) == len({process for process, _ in copies}) == 2


def test_a_bootstrap_survives_the_loss_of_a_worker(client):
    victims = list(client.run(os.getpid).values())[:1]

    def kill_one(activity, share_done):
        if activity == "Bootstrapping" and share_done > 0.2 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    with on_cluster(client.scheduler.address), progress.listening(kill_one):
        remote = cg.bootstrap_edges(None, ROWS, 300, select="qgraph")
    assert not victims
    local = cg.bootstrap_edges(None, ROWS, 300, n_jobs=1, select="qgraph")
    assert remote.edges().equals(local.edges())
    assert remote.nodes().equals(local.nodes())


def test_an_address_without_a_scheduler_is_explained(monkeypatch):
    monkeypatch.setattr(processes, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # it does not listen
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(cg.InputError, match="no Dask scheduler"), on_cluster(address):
            pass
