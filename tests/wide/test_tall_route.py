"""A file that is streamed gives what it gives when it is held whole."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import chain_rows, ignore_advice, with_gaps

import condgraph as cg
from condgraph.covariance import Treatment, tall
from condgraph.data import as_dataset, files, streaming
from condgraph.methods.family import guess_family
from condgraph.methods.sample import streamed_sample

pytestmark = ignore_advice

ROWS = chain_rows(30_000, 5)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Save a table, which then counts as tall, and is read in several blocks and batches."""
    monkeypatch.setattr(files, "TALL_CELLS", 1000)
    monkeypatch.setattr(streaming, "BLOCK_CELLS", 20_000)
    monkeypatch.setattr(tall, "_BATCH_CELLS", 60_000)

    def save(rows, suffix=".parquet"):
        path, table = tmp_path / f"tall{suffix}", pd.DataFrame(rows).add_prefix("x")
        writers = {".parquet": table.to_parquet, ".csv": lambda p: table.to_csv(p, index=False)}
        writers.get(suffix, lambda p: np.save(p, rows))(path)
        return path

    return save


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".npy"])
def test_the_model_is_exactly_the_same(saved, suffix):
    rows = ROWS * [1, 1e-6, 1e6, 1, 1] + [0, 0, 0, 1e6, 0]
    whole, streamed = (
        cg.GraphicalLasso(0.01, tol=1e-12).fit(x) for x in (rows, saved(rows, suffix))
    )
    assert_allclose(streamed.covariance_, whole.covariance_, rtol=1e-6)
    assert_allclose(streamed.location_, whole.location_, rtol=1e-6)
    assert streamed.network_.info["n_rows"] == streamed.network_.info["n_samples"] == len(rows)


def test_a_column_that_is_constant_only_at_first_keeps_its_edges(saved):
    rows = np.column_stack([ROWS, np.full(len(ROWS), 0.1)])
    rows[:10_000, 0] = 0
    whole, streamed = (
        cg.learn_network(x, alpha=0.01, family="gaussian") for x in (rows, saved(rows))
    )
    assert_allclose(streamed.weights.toarray(), whole.weights.toarray(), atol=1e-5)
    assert streamed.info["advice"] == whole.info["advice"]


def gaps_by_first_column(rows):
    rows = rows.copy()
    rows[rows[:, 0] > 0.3, 1] = np.nan
    return rows


IMPERFECT = {
    "skewed and sorted": np.exp(2 * ROWS[np.argsort(ROWS[:, 0])]),
    "ordinal": np.digitize(ROWS, [0, 0.8, 1.5]).astype(float),
    "one code": np.vstack([ROWS[:20_000], [0.5, 0.5, -9999, 0.5, 0.5], ROWS[20_000:]]),
    "slightly skewed": ROWS + 0.04 * ROWS**2,
    "gaps": with_gaps(ROWS, 0.2),
    "dependent gaps": gaps_by_first_column(ROWS),
}


def assert_same_fit(in_memory, streamed):
    assert_allclose(streamed.weights.toarray(), in_memory.weights.toarray(), atol=1e-4)
    assert streamed.report.n_samples == pytest.approx(in_memory.report.n_samples, rel=1e-5)
    for entry in ("family", "treatment", "advice", "kinds", "n_rows"):
        assert getattr(streamed.report, entry) == getattr(in_memory.report, entry)


@pytest.mark.parametrize("rows", IMPERFECT.values(), ids=list(IMPERFECT))
def test_the_default_treats_imperfect_columns_alike(saved, rows):
    tables = pd.DataFrame(rows).add_prefix("x"), saved(rows)
    assert_same_fit(*(cg.learn_network(x, alpha=0, correlation="auto") for x in tables))


@pytest.mark.parametrize("column", ["rare", "gaps"])
def test_the_error_in_one_columns_correction_does_not_pass_for_edges(saved, column):
    rows, rng = chain_rows(60_000, 20), np.random.default_rng(1)
    extra, share = rng.normal(size=len(rows)), rng.random(len(rows))
    extra = (
        share < 0.005 if column == "rare" else np.where(share < 0.7, np.nan, extra + rows[:, -1])
    )
    network = cg.learn_network(saved(np.column_stack([rows, extra])), family="gaussian")
    true = np.eye(21, k=1, dtype=bool)
    true[19, 20] = column == "gaps"
    assert (network.weights.toarray() != 0).tolist() == (true | true.T).tolist()


def test_noise_is_subtracted(saved):
    whole, streamed = (cg.learn_network(x, alpha=0, noise=0.1) for x in (ROWS, saved(ROWS)))
    assert_allclose(streamed.weights.toarray(), whole.weights.toarray(), atol=1e-4)


def test_what_needs_rows_reads_the_file_whole(saved):
    assert cg.learn_network(saved(ROWS), select="cv").info["selection"]["folds"] == 5
    assert cg.learn_network(saved(ROWS > 0)).info["family"] == "ising"


COUNTS = np.random.default_rng(0).poisson(np.exp(ROWS * 0.3))
LAST_COLUMNS = {
    "sorted text": np.repeat(["a", "b", "c"], 10_000),
    "late text": np.repeat([None, "b", "c"], 10_000),
    "sorted yes and no": np.repeat(["no", "yes"], 15_000),
    "sorted 0 and 1": np.repeat([0, 1], 15_000),
    "sorted levels": np.repeat([0, 1, 2], 10_000),
    "0 and 1 only at first": np.r_[np.arange(15_000) % 2, ROWS[:15_000, 0]],
}
FAMILIES = {
    **{name: pd.DataFrame(ROWS).assign(last=column) for name, column in LAST_COLUMNS.items()},
    "counts": COUNTS,
    "counts that vary later": np.vstack([COUNTS[:20_000], COUNTS[20_000:] ** 3]),
}


@pytest.mark.parametrize("table", FAMILIES.values(), ids=list(FAMILIES))
def test_the_whole_file_decides_the_family(saved, table):
    dataset = as_dataset(path := saved(table), categories=True)
    sample = streamed_sample(path, Treatment("auto"), None, gaussian=False)
    assert (sample is not None) == (guess_family(dataset, False)[0] == "gaussian")
    assert sample is None or sample.head.kinds == dataset.kinds


def test_plain_columns_need_no_temporary_file_and_a_full_disk_is_explained(saved, monkeypatch):
    def full():
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("tempfile.TemporaryFile", full)
    assert_same_fit(cg.learn_network(ROWS), cg.learn_network(saved(ROWS)))
    with pytest.raises(cg.InputError, match=r"No space left.*TMPDIR"):
        cg.learn_network(saved(np.exp(ROWS)))


@pytest.mark.parametrize("column", ["sorted text", "sorted 0 and 1"])
def test_a_sorted_file_gets_the_family_of_its_table(saved, column):
    assert cg.learn_network(saved(FAMILIES[column], ".csv"), alpha=0.1).report.family == "mixed"


def test_the_options_for_reading_apply_to_every_block(saved):
    path = saved(FAMILIES["late text"].assign(code=IMPERFECT["one code"][1:, 2]))
    options = {"exclude": "xlast", "missing_values": -9999, "alpha": 0.1}
    assert_same_fit(*(cg.learn_network(x, **options) for x in (pd.read_parquet(path), path)))
