"""Fits on several threads share nothing, and leave the process as they found it."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from oracles import chain_rows, factor_rows
from threadpoolctl import threadpool_info, threadpool_limits

import condgraph as cg
from condgraph.runtime import progress
from condgraph.runtime.threads import blas_threads_for, each, parallel_map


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
        list(each(work, range(2), "Working", 2))
    assert len(steps) < 3000
