"""A fit holds at most five p x p matrices of doubles, and is refused if those do not fit."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from oracles import chain_rows, factor_rows, ignore_advice, off_diagonal, with_gaps

import condgraph as cg
from condgraph.runtime import memory

SIZE = 1000


def dense_matrices(size):
    model = cg.GraphicalLasso(0.3).fit(chain_rows(200, size))
    return model.precision_, model.covariance_


def refused(size):
    with pytest.raises(cg.NoOptimumError):
        cg.GraphicalLasso(0.02, missing="pairwise").fit(with_gaps(chain_rows(100, size), 0.5))


FITS = {
    "sparse": lambda size: cg.GraphicalLasso(0.3).fit(chain_rows(200, size)),
    "denser": lambda size: cg.GraphicalLasso(0.2).fit(factor_rows(200, size, 10, 2)),
    "double precision": lambda size: cg.GraphicalLasso(0.3, tol=1e-9).fit(chain_rows(150, size)),
    "gaps": lambda size: cg.GraphicalLasso(0.3).fit(with_gaps(chain_rows(200, size), 0.1)),
    "weighted": lambda size: cg.GraphicalLasso(off_diagonal(0.3, size)).fit(chain_rows(200, size)),
    "dense matrices": dense_matrices,
    "ebic": lambda size: cg.GraphicalLasso(select="ebic").fit(chain_rows(150, size)),
    "cv": lambda size: cg.GraphicalLasso(select=cg.CrossValidation(2)).fit(chain_rows(100, size)),
    "no optimum": refused,
}


@ignore_advice
@pytest.mark.parametrize("fit", FITS.values(), ids=list(FITS))
def test_the_peak_is_within_five_matrices(fit):
    fit(70)  # compiling and importing are not part of the peak
    tracemalloc.start()
    try:
        fit(SIZE)
        matrices = tracemalloc.get_traced_memory()[1] / (8 * SIZE**2)
    finally:
        tracemalloc.stop()
    assert 1 < matrices <= 5


def test_a_table_too_wide_for_memory_is_refused_with_a_width_that_fits(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    with pytest.raises(cg.InputError, match=r"10,000 variables need about 4.0 GB.*at most 5,000"):
        cg.GraphicalLasso(0.5, correlation="kendall").fit(chain_rows(3, 10_000))
    memory.require_memory(5000)


def test_a_covariance_too_large_for_memory_is_refused_before_it_is_copied():
    matrix = np.broadcast_to(1.0, (500_000, 500_000))
    with pytest.raises(cg.InputError, match="500,000 variables need"):
        cg.GraphicalLasso(0.5).fit_covariance(matrix, 100)


linux = pytest.mark.skipif(sys.platform != "linux", reason="these limits are read only on Linux")
MB = 10**6


def version_2(folder, limit, usage, cached=0):
    stat = f"anon 1\nfile {99 * MB}\nactive_file {cached // 2}\ninactive_file {cached // 2}"
    files = {"memory.max": limit, "memory.current": usage, "memory.stat": stat}
    return {f"{folder}/{name}": text for name, text in files.items()}


def version_1(folder, limit, usage, cached=0):
    stat = f"inactive_file 7\ntotal_inactive_file {cached}"
    files = {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": usage, "memory.stat": stat}
    return {f"memory/{folder}/{name}": text for name, text in files.items()}


CGROUPS = {
    "container": ("0::/", version_2(".", 100 * MB, 90 * MB, cached=20 * MB), 30 * MB),
    "over its limit": ("0::/", version_2(".", 100 * MB, 101 * MB), 0),
    "slurm": (
        "0::/slurm/job_1/step_0",
        version_2("slurm", 500 * MB, 100 * MB)
        | version_2("slurm/job_1", 100 * MB, 60 * MB)
        | version_2("slurm/job_1/step_0", "max", 10 * MB)
        | version_2("slurm/job_2", MB, MB),
        40 * MB,
    ),
    "version 1 container": (
        "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n1:name=systemd:/\n0::/",
        version_1(".", 100 * MB, 90 * MB, cached=20 * MB),
        30 * MB,
    ),
    "version 1 slurm": (
        "4:memory:/slurm/job_1/task_0",
        version_1("slurm/job_1", 100 * MB, 60 * MB) | version_1("slurm/job_1/task_0", 2**63, MB),
        40 * MB,
    ),
}


@linux
@pytest.mark.parametrize(("groups", "files", "room"), CGROUPS.values(), ids=list(CGROUPS))
def test_a_control_group_has_its_limit_less_its_usage(tmp_path, monkeypatch, groups, files, room):
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.available_bytes() > 100 * MB  # no file, no limit
    for name, text in (files | {"cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory.available_bytes() == room


@linux
def test_under_ulimit_what_is_said_to_be_available_can_be_taken():
    script = """
from condgraph.runtime import memory
print(room := memory.available_bytes())
bytes(room - 10**7)
memory.require_bytes(2e9, "The table", "Use less.")
"""
    command = ["sh", "-c", 'ulimit -v 1000000 && exec "$0" -c "$1"', sys.executable, script]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert 0 < int(run.stdout) < 1024 * MB
    assert "InputError: The table needs about 2.0 GB of memory, and " in run.stderr
    assert run.stderr.endswith("GB is available. Use less.\n")


def test_small_sizes_are_not_checked(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", pytest.fail)
    memory.require_bytes(100 * MB, "The table", "Use less.")
    memory.require_memory(2000)
