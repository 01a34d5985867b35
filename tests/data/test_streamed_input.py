"""Blocks of a file add up to the whole file, or say where they contradict the first."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from condgraph.core.errors import InputError
from condgraph.data import as_dataset, files, is_tall, stream, streaming

N_ROWS = 300
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "id": [f"p{row}" for row in range(N_ROWS)],
        "a": RNG.normal(size=N_ROWS).round(3),
        "rating": np.resize([1, 2, 3, np.nan, 5], N_ROWS),
        "smokes": np.resize(["yes", "no"], N_ROWS),
        "arm": np.resize(["one", "two", "three"], N_ROWS).tolist()[:100] + ["two"] * 200,
        "site": ["east", "north", "west"] * 30 + ["west"] * 200 + ["East"] * 10,
        "w": RNG.integers(10, 99, N_ROWS),
    }
)
OPTIONS = {"categories": True, "covariates": "site", "weights": "w", "missing_values": 5}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(streaming, "BLOCK_CELLS", 200)
    monkeypatch.setattr("condgraph.data.text.PIECE_CHARACTERS", 100)


def save(table, path):
    if path.suffix == ".npy":
        np.save(path, table.to_numpy())
    elif path.suffix == ".parquet":
        table.to_parquet(path, row_group_size=70)
    else:
        table.to_csv(path, index=False)
    return path


def assert_adds_up(path, **options):
    whole, blocks = as_dataset(path, **options), list(stream(path, **options))
    assert len(blocks) > 2
    for block in blocks:
        assert (block.names, block.kinds, block.labels) == (whole.names, whole.kinds, whole.labels)
        assert block.notes == blocks[0].notes
    for part in ("values", "weights", "log_exposure", "covariates"):
        if (expected := getattr(whole, part)) is not None:
            assert_array_equal(np.concatenate([getattr(b, part) for b in blocks]), expected)


@pytest.mark.parametrize("name", ["data.csv", "data.csv.gz", "data.parquet"])
def test_blocks_add_up_to_the_file(tmp_path, name):
    table = TABLE.assign(site=TABLE["site"].replace("East", "EAST"))
    assert_adds_up(save(table, tmp_path / name), **OPTIONS)


@pytest.mark.parametrize("order", "CF")
def test_an_array_file_with_options_given_as_values(tmp_path, order):
    np.save(tmp_path / "data.npy", np.asarray(RNG.normal(size=(N_ROWS, 4)), order=order))
    options = {"weights": TABLE["w"], "exposure": TABLE["w"].tolist(), "covariates": TABLE[["arm"]]}
    assert_adds_up(tmp_path / "data.npy", **options)
    with pytest.raises(InputError, match="weights has 301 rows"):
        list(stream(tmp_path / "data.npy", weights=np.ones(N_ROWS + 1)))


def test_untidy_text_keeps_its_line_numbers(tmp_path):
    table = TABLE.assign(id=TABLE["id"] + "\né;", a=TABLE["a"].mask(TABLE.index == 250, np.inf))
    text = "Title\n\n" + table.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")
    text = text.replace('\n"p2', '\n;;\n"p2')
    (path := tmp_path / "data.csv").write_text(text, encoding="utf-16")
    line = text[: text.index('"p250')].count("\n") + 1
    with pytest.raises(InputError, match=f"'a' holds inf on line {line}\\."):
        list(stream(path, **OPTIONS))
    assert_adds_up(path, **OPTIONS | {"missing_values": "inf"})


@pytest.mark.parametrize(
    ("column", "start", "late", "message"),
    [
        ("a", None, "lots", "'a' holds 'lots' on line 252"),
        ("arm", None, "four", "'arm' holds 'four' on line 252, a level that is not in the first"),
        ("site", None, "south", "'site' holds 'south' on line 252, a level"),
        ("rating", None, 2.5, "holds 2.5 on line 252, but was taken as ordinal.*--kind"),
        ("a", 0, 1, "holds 1 on line 252, but was taken as constant"),
        ("a", [0, 1] * 150, 2, "holds 2 on line 252, but was taken as binary"),
        ("", "", 1, "column without a name"),
    ],
)
def test_a_contradiction_is_explained(tmp_path, column, start, late, message):
    table = (TABLE if start is None else TABLE.assign(**{column: start})).astype(object)
    table.loc[250, column] = late
    with pytest.raises(InputError, match=message):
        list(stream(save(table, tmp_path / "data.csv"), **OPTIONS))


def test_a_declared_kind_outlasts_a_constant_start(tmp_path):
    table = TABLE[["a"]].assign(rare=(TABLE.index > 250) * 1.0)
    assert_adds_up(save(table, tmp_path / "data.npy"), kinds={"x1": "binary"})
    with pytest.raises(InputError, match=r"'x1' holds 1 on row 251 \(counting from 0\)"):
        list(stream(tmp_path / "data.npy"))


@pytest.mark.parametrize("name", ["data.csv", "data.csv.gz", "data.parquet", "data.npy"])
def test_tall_means_many_cells_in_many_rows(tmp_path, monkeypatch, name):
    values = RNG.normal(size=(20_000, 10)).round(2)
    monkeypatch.setattr(files, "SAMPLE_BYTES", 2**19)
    path = save(pd.DataFrame(values).add_prefix("v"), tmp_path / name)
    for limit in (100_000, 400_000):
        monkeypatch.setattr(files, "TALL_CELLS", limit)
        assert is_tall(path) == (values.size > limit)
    monkeypatch.setattr(files, "TALL_CELLS", 1000)
    assert not is_tall(save(pd.DataFrame(values.reshape(-1, 100)[:200]).add_prefix("v"), path))


def test_a_column_whose_type_changes_between_chunks_is_read_as_in_one(tmp_path, monkeypatch):
    rows = [f"{k % 7 / 4},{k if k < 50 else 'NA'},{k % 3 if k != 58 else ' ?'}" for k in range(60)]
    (path := tmp_path / "late.csv").write_text("a,b,c\n" + "\n".join(rows))
    whole = as_dataset(path, missing_values=["?"])
    monkeypatch.setattr("condgraph.data.text.CHUNK_CELLS", 30)
    np.testing.assert_array_equal(as_dataset(path, missing_values=["?"]).values, whole.values)
    assert np.isnan(whole.values).sum() == 11
