"""Maps obey n_jobs, and fits on several threads leave the process as they found it."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal
from oracles import chain_rows, factor_rows, ignore_advice, with_gaps
from threadpoolctl import threadpool_info, threadpool_limits

import condgraph as cg
from condgraph.runtime import parallel, progress
from condgraph.runtime.parallel import (
    blas_threads_for,
    map_ahead,
    one_blas_thread,
    parallel_map,
    using_cores,
)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def usual_threads():
    with threadpool_limits(2, user_api="blas"):
        yield blas_threads()


def test_concurrent_fits_equal_serial_ones(usual_threads):
    tables = [factor_rows(60, size, seed=size) for size in (10, 70, 20, 140)] * 4

    def fit(rows):
        return cg.GraphicalLasso(0.1).fit(rows).precision_

    with ThreadPoolExecutor(4) as pool:
        concurrent = list(pool.map(fit, tables))
    assert blas_threads() == usual_threads
    for rows, result in zip(tables, concurrent, strict=True):
        assert_array_equal(result, fit(rows))


def test_the_last_user_to_leave_lifts_the_limit(usual_threads):
    first, second = blas_threads_for(10), blas_threads_for(10)
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert blas_threads() <= {1}
    assert blas_threads() == usual_threads


def test_a_failed_fit_lifts_the_limit(usual_threads):
    with pytest.raises(cg.NoOptimumError):
        cg.GraphicalLasso(0).fit(chain_rows(4, 10))
    assert blas_threads() == usual_threads


@pytest.mark.parametrize("n_jobs", [None, 1, 3])
def test_a_parallel_map_keeps_the_order(n_jobs):
    assert list(parallel_map(str, range(20), n_jobs)) == [str(item) for item in range(20)]


def test_a_running_thread_stops_when_its_results_are_abandoned():
    started, steps = threading.Event(), []

    def work(index):
        if not index:
            started.wait(60)
            raise KeyboardInterrupt
        started.set()
        for step in range(3000):
            progress.report("A step")
            steps.append(step)
            time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        list(parallel_map(work, range(2), 2, activity="Working"))
    assert len(steps) < 3000


def test_blas_limits_pass_from_thread_to_thread():
    """In a process of its own, because the suite's limit makes this thread the owner of them."""
    script = """
from concurrent.futures import ThreadPoolExecutor
import scipy.linalg, threadpoolctl
from condgraph.runtime.parallel import one_blas_thread
def show():
    print(max(pool["num_threads"] for pool in threadpoolctl.threadpool_info()))
show()
with one_blas_thread():
    pass
with ThreadPoolExecutor(1) as other:
    block = one_blas_thread()
    other.submit(block.__enter__).result()
    other.submit(show).result()
    with one_blas_thread():
        other.submit(block.__exit__, None, None, None).result()
        show()
    show()
    other.submit(show).result()
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    usual, *later = run.stdout.split()
    assert later == ["1", "1", usual, usual]


def test_a_blas_with_a_limit_for_each_thread_is_limited_and_restored_on_each(monkeypatch):
    class PerThread(threading.local):
        user_api, prefix, filepath, num_threads = "blas", "libopenblas", "libopenblas.so", 8

        def set_num_threads(self, count):
            self.num_threads = count

        def info(self, *_, **__):
            names = "user_api", "prefix", "filepath", "num_threads"
            kind = {"internal_api": "openblas", "threading_layer": "openmp"}
            return {name: getattr(self, name) for name in names} | kind

    library, real = PerThread(), threadpoolctl.ThreadpoolController
    with monkeypatch.context() as patch:
        patch.setattr(real, "__init__", lambda self: setattr(self, "lib_controllers", [library]))
        libraries = parallel._blas_libraries.__wrapped__()
    monkeypatch.setattr(parallel, "_blas_libraries", lambda: libraries)
    monkeypatch.setattr(parallel, "_this_thread", threading.local())

    def within_and_after():
        with one_blas_thread():
            within = library.num_threads
        return within, library.num_threads

    with using_cores(3), ThreadPoolExecutor(1) as other:
        assert other.submit(within_and_after).result() == (1, 8)
        assert within_and_after() == (1, 3)
    assert library.num_threads == 8


def test_the_number_of_workers_comes_from_the_call_then_the_cap_then_joblib(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    monkeypatch.setattr(parallel, "_map_on_threads", lambda _, __, n: (n for _ in [0]))

    def workers(*args, **options):
        return next(parallel_map(lambda _: 1, range(9), *args, **options))

    assert [workers(), workers(all_cores=True), workers(-2), workers(6)] == [1, 4, 3, 6]
    with joblib.parallel_config(n_jobs=3):
        assert [workers(), workers(all_cores=True), workers(2)] == [3, 3, 2]
        with using_cores(2), using_cores(None), using_cores(4):
            assert [workers(), workers(-1), workers(1)] == [2, 2, 1]
    with joblib.parallel_config("loky"):
        assert workers(2, threads_only=True) == 2


@ignore_advice
def test_on_one_core_nothing_starts_a_thread(usual_threads, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("A thread was started."))
    with using_cores(1):
        with blas_threads_for(10**5):
            assert blas_threads() <= {1}
        assert list(parallel_map(str, range(3), -1, threads_only=True)) == ["0", "1", "2"]
        cg.GraphicalLasso(0.3, correlation="kendall").fit(chain_rows(2000, 100))
        cg.GraphicalLasso(0.3).fit(chain_rows(5000, 200))
        cg.GraphicalLasso(0.3, missing="em").fit(with_gaps(chain_rows(3000, 40), 0.1))
    assert blas_threads() == usual_threads


@pytest.mark.parametrize("n_jobs", [0, 1.0, "2"])
def test_an_unusable_number_of_jobs_is_refused(n_jobs):
    with pytest.raises(cg.InputError, match="Give a number of cores"), using_cores(n_jobs):
        pass
    with pytest.raises(cg.InputError, match="Give a number of cores"):
        list(parallel_map(str, range(3), n_jobs))


@pytest.mark.parametrize("cores", [1, 2])
def test_mapping_ahead_keeps_the_order_of_results_and_errors(cores):
    def items():
        yield from range(7)
        raise KeyError

    with using_cores(cores):
        results = map_ahead(lambda x: x * x, items())
        assert [next(results) for _ in range(7)] == [x * x for x in range(7)]
        with pytest.raises(KeyError):
            next(results)
        results = map_ahead(lambda x: 6 // (6 - x), items())
        assert [next(results) for _ in range(6)] == [1, 1, 1, 2, 3, 6]
        with pytest.raises(ZeroDivisionError):
            next(results)


def test_mapping_ahead_reads_only_a_few_items_early_and_leaves_no_thread():
    items, before = iter(range(100)), threading.active_count()
    with using_cores(2):
        results = map_ahead(abs, items)
        assert (next(results), next(items), next(results)) == (0, 1, 2)
        results.close()
    assert next(items) <= 5
    assert threading.active_count() <= before
