"""Repeats on worker processes. Forking needs a process without threads, so scripts are run."""

import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import joblib
import numpy as np
import psutil
import pytest

import condgraph as cg
from condgraph.runtime import progress
from condgraph.runtime.parallel import parallel_map

linux = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
PREAMBLE = """
import os, signal, time
from condgraph.runtime.parallel import parallel_map
def repeat(function, count, n_jobs, size):
    return parallel_map(function, range(count), n_jobs, all_cores=True, process_bytes=size)
def slowly(index):
    time.sleep(0.02)
    return os.getpid()
"""


def start(script):
    command = [sys.executable, "-c", PREAMBLE + script]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, start_new_session=True, **pipes)


def output(script):
    with start(script) as child:
        try:
            printed, errors = child.communicate(timeout=300)
        finally:
            child.kill()
    assert not errors
    return printed.split()


@linux
def test_long_jobs_are_shared_as_far_as_memory_allows():
    script = """
for n_jobs, size in [(2, 1), (1, 1), (2, 10**15)]:
    print(len(set(repeat(slowly, 20, n_jobs, size)) - {os.getpid()}))
"""
    assert output(script) == ["2", "0", "0"]


@linux
def test_forked_workers_give_the_results_of_one():
    script = """
import numpy as np, condgraph as cg
from condgraph.runtime import processes
processes._REPAYS_FORK = 0
rows = np.random.default_rng(0).normal(size=(200, 6)).cumsum(axis=1)
one, three = (cg.bootstrap_edges(None, rows, 60, n, select="ebic") for n in (1, 3))
print(one.edges().equals(three.edges()), one.nodes().equals(three.nodes()))
"""
    assert output(script) == ["True", "True"]


@linux
def test_a_job_in_the_callers_own_pool_stays_there():
    script = """
import multiprocessing
def job():
    return set(repeat(slowly, 10, None, 1)) == {os.getpid()}
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(job))
"""
    assert output(script) == ["True"]


@linux
def test_a_workers_error_or_death_reaches_the_caller():
    script = """
def fail(index):
    return 1 / (index - 9) + slowly(index)
def die(index):
    return os.kill(os.getpid(), signal.SIGKILL) if index == 9 else slowly(index)
for function in (fail, die):
    try:
        list(repeat(function, 20, 2, 1))
    except Exception as error:
        print(type(error).__name__, "killed" in str(error))
"""
    assert output(script) == ["ZeroDivisionError", "False", "InputError", "True"]


@linux
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_busy_workers_end_with_their_parent(how):
    script = """
def work(index):
    if index:
        os.write(1, b"%d\\n" % os.getpid())
    time.sleep(3600 if index else 0.05)
try:
    list(repeat(work, 50, 2, 1))
except KeyboardInterrupt:
    print("interrupted")
"""
    with start(script) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        try:
            if how == "ctrl-c":
                os.killpg(parent.pid, signal.SIGINT)  # as a terminal sends it
            else:
                parent.kill()
            # The pipes close only when the workers have ended too.
            assert parent.communicate(timeout=60) == ("interrupted\n" * (how == "ctrl-c"), "")
        except BaseException:
            for worker in workers:
                worker.kill()
            raise


@linux
@pytest.mark.parametrize(
    "when",
    [
        "os.register_at_fork(after_in_parent=press)",
        "os.register_at_fork(after_in_child=lambda: os.killpg(0, signal.SIGINT))",
        "Result.__del__ = lambda self: self.process != os.getpid() == parent and press()",
    ],
    ids=["in a fork's hook", "as a worker starts", "in a finalizer"],
)
def test_ctrl_c_is_never_lost(when):
    script = f"""
parent, done = os.getpid(), 0
def press():
    signal.raise_signal(signal.SIGINT)
class Result:
    def __init__(self, index):
        self.process = slowly(index)
{when}
try:
    for _ in repeat(Result, 100, 2, 1):
        done += 1
except KeyboardInterrupt:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print("interrupted", done < 50)
"""
    assert output(script) == ["interrupted", "True"]


@pytest.mark.filterwarnings("ignore:.* is multi-threaded")
def test_joblibs_multiprocessing_backend_runs_closures():
    with joblib.parallel_config("multiprocessing", n_jobs=2):
        indices, processes = zip(*parallel_map(lambda i: (i, os.getpid()), range(4)), strict=True)
    assert indices == tuple(range(4))
    assert os.getpid() not in processes


def test_a_configured_backend_is_used_and_a_killed_worker_of_it_explained():
    def look(array, index):
        time.sleep(0.02)
        inner = set(parallel_map(lambda _: threading.get_ident(), range(4), 4))
        return index, os.getpid(), array.flags.writeable, inner == {threading.get_ident()}

    with joblib.parallel_config("loky", n_jobs=2, idle_worker_timeout=1):
        found = list(parallel_map(partial(look, np.zeros(300_000)), range(6), process_bytes=1))
        with pytest.raises(cg.InputError, match="worker process was killed"):
            list(parallel_map(os._exit, [1, 1]))
    indices, processes, writable, serial_inside = zip(*found, strict=True)
    assert indices == tuple(range(6))
    assert os.getpid() not in processes[1:]
    assert all(writable)
    assert all(serial_inside)


@pytest.mark.parametrize("size", [None, 1])
def test_only_the_whole_job_reports_progress(size):
    heard = []
    with progress.listening(lambda *report: heard.append(report)):
        list(parallel_map(progress.report, "abcd", 1, activity="Repeating", process_bytes=size))
    assert heard == [("Repeating", share) for share in (0, 0.25, 0.5, 0.75, 1)]


def test_a_terminal_gets_a_bar(monkeypatch, capsys):
    monkeypatch.setattr("condgraph.runtime.progress._QUIET_SECONDS", 0)
    monkeypatch.setattr("condgraph.runtime.progress._FRAME_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    rows = np.random.default_rng(0).normal(size=(50, 3))
    cg.bootstrap_edges(None, rows, 3, alpha=0.1)
    assert not capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    cg.bootstrap_edges(None, rows, 3, alpha=0.1)
    assert "Bootstrapping" in capsys.readouterr().err
