"""A sample sheet joined by identifier, and the matrices that come with one."""

import gzip
import sys
import tracemalloc

import anndata
import biom
import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from oracles import chain_rows
from scipy import sparse
from scipy.io import mmwrite
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app
from condgraph.core.errors import InputError
from condgraph.data import as_dataset

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
RNG = np.random.default_rng(0)
IDS = pd.Index([f"S-{i}" for i in range(60)], name="sample", dtype=object)
SHEET = pd.DataFrame({"batch": ["a", "b"] * 30, "age": RNG.normal(40, 9, 60).round(1)}, IDS)
DATA = (
    pd.DataFrame(chain_rows(60, 4).round(3), IDS, list("wxyz")).add(SHEET.age / 5, axis=0).round(3)
)
SHUFFLED = SHEET.sample(frac=1, random_state=0)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_joined(data, sheet=None, **options):
    dataset = as_dataset(data, metadata=sheet, covariates="age", groups="batch", **options)
    assert dataset.names == tuple(DATA)
    assert_array_equal(dataset.values, DATA)
    assert_array_equal(dataset.covariates[:, 0], SHEET.age)
    assert_array_equal(dataset.groups, np.arange(60) % 2)
    return dataset


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("S-{}", "S-{}"),
        ("{}", "{}"),
        ("1{}7", "1{}7"),
        ("{:03}", "{}"),
        ("10317.{:09}", "10317.{:09}"),
        ("X{}.a", "{}-A"),
        ("mapped/lib{}.bam", "lib{}"),
    ],
)
def test_identifiers_as_tools_write_them(own, other, is_transposed):
    data = DATA.set_axis([own.format(i) for i in range(1, 61)]).rename_axis("sample")
    (data.T if is_transposed else data).to_csv("data.csv")
    sheet = SHEET.set_axis([other.format(i) for i in range(1, 61)]).rename_axis("tube")
    sheet.sample(frac=1, random_state=0).to_csv("sheet.csv", sep=";", decimal=",")
    assert_joined("data.csv", "sheet.csv")


def test_frames_and_row_numbers():
    assert_joined(DATA, SHUFFLED)
    assert_joined(DATA.reset_index(), SHUFFLED.reset_index().iloc[:, ::-1])
    assert_joined(DATA.T, SHUFFLED, transpose=True)
    DATA.reset_index().to_csv("data.csv")
    SHUFFLED.reset_index().to_csv("sheet.csv")
    assert_joined("data.csv", "sheet.csv")


def test_qiimes_sheet(tmp_path):
    header, body = SHUFFLED.to_csv(sep="\t", index_label="#SampleID").split("\n", 1)
    (tmp_path / "map.tsv").write_text(
        f"{header}\n#q2:types\tcategorical\tnumeric\n#A remark\n{body}"
    )
    assert_joined(DATA, "map.tsv")


def test_one_row_of_the_sheet_for_each_subject():
    diary = DATA.reset_index(drop=True).assign(person=np.arange(60) // 10 + 101)
    people = pd.DataFrame({"person": range(106, 100, -1), "arm": list("uuuvvv")})
    dataset = as_dataset(diary, metadata=people, subjects="person", groups="arm")
    assert_array_equal(dataset.groups, np.arange(60) < 30)


def test_unmatched_identifiers_are_named():
    sheet = SHUFFLED.rename(index={"S-7": "blank"})
    dataset = as_dataset(DATA, metadata=sheet, weights="age")
    assert_array_equal(dataset.weights, SHEET.age.drop("S-7"))
    assert_array_equal(dataset.values, DATA.drop("S-7"))
    assert ["'S-7'" in dataset.notes[0], "'blank'" in dataset.notes[1]] == [True, True]


@pytest.mark.parametrize(
    ("data", "sheet", "options", "message"),
    [
        (DATA, SHEET.rename(index="T{}".format), {}, "lacks the data's identifiers 'S-0'.*'TS-0'"),
        (DATA, pd.concat([SHEET, SHEET[:1]]), {}, "more than one row for 'S-0'"),
        (DATA.to_numpy(), SHEET, {}, "The data has no identifiers"),
        (DATA.reset_index(drop=True), SHEET.reset_index(), {}, "The data has no identifiers"),
        (DATA, SHEET, {"covariates": "Batch"}, "Did you mean 'batch'"),
        (DATA, SHEET, {"columns": ["w", "age"]}, "'age' cannot be among the variables"),
        (DATA, "absent.csv", {}, "no such file"),
        (DATA, np.ones((60, 2)), {}, "Give a sample sheet"),
    ],
)
def test_a_sheet_that_cannot_be_used(data, sheet, options, message):
    with pytest.raises(InputError, match=message):
        as_dataset(data, metadata=sheet, **options)


def test_identifiers_that_are_the_same_number():
    labels = [f"1.{i}" for i in range(1, 61)]  # 1.1 and 1.10
    SHEET.set_axis(labels)[::-1].to_csv("sheet.csv", index_label="id")
    DATA.set_axis(labels).T.to_csv("genes.csv", index_label="gene")
    assert_joined("genes.csv", "sheet.csv")


def test_a_saved_recipe_keeps_the_sheets_path_and_none_of_its_rows(tmp_path):
    SHUFFLED.to_csv("sheet.csv")
    expected = cg.learn_network(DATA, covariates=SHEET.age, alpha=0.1).edges()
    for sheet in (tmp_path / "sheet.csv", SHUFFLED):
        network = cg.learn_network(DATA, metadata=sheet, covariates="age", alpha=0.1)
        resampled = cg.bootstrap_edges(network, DATA, 3, n_jobs=1).network
        pd.testing.assert_frame_equal(resampled.edges()[expected.columns], expected)
        cg.write_network(network, "saved.json")
        assert "S-1" not in (tmp_path / "saved.json").read_text()
        saved, again = cg.read_network("saved.json"), {}
        if sheet is SHUFFLED:
            with pytest.raises(InputError, match="Give metadata= again"):
                cg.learn_network(DATA, recipe=saved)
            again = {"metadata": sheet}
        pd.testing.assert_frame_equal(
            cg.learn_network(DATA, recipe=saved, **again).edges(), expected
        )


@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        ("fit --covariates age,batch --alpha 0.1", 0, "w -- x"),
        ("inspect --weights age", 0, "60 rows"),
        ("compare --group batch --alpha 0.1 --permutations 3 --jobs 1", 0, "b: 30 rows"),
        ("fit -o sheet.csv", 2, "sheet.csv"),
    ],
)
def test_the_commands(command, status, said):
    DATA.T.to_csv("data.csv")
    SHUFFLED.to_csv("sheet.csv")
    result = CliRunner().invoke(app, [*command.split(), "data.csv", "--metadata", "sheet.csv"])
    assert (result.exit_code, said in result.output) == (status, True), result.output


def annotated(matrix):
    obs = SHEET.astype({"batch": pd.CategoricalDtype(pd.Index(["a", "b"], dtype=object))})
    return anndata.AnnData(matrix, obs, pd.DataFrame(index=DATA.columns.astype(object)))


@pytest.mark.filterwarnings("ignore:.*option is deprecated")  # pandas, to anndata
@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_array])
def test_anndata_is_its_own_sample_sheet(form):
    (data := annotated(form(DATA.to_numpy()))).write_h5ad("cells.h5ad")
    assert_joined(data)
    assert_joined("cells.h5ad")
    assert_array_equal(as_dataset(data[5:9, 1:]).values, DATA.iloc[5:9, 1:])
    data.obs["age"] = 0.0
    assert_joined(data, SHUFFLED[["age"]])


def test_biom_as_json_and_as_hdf5(tmp_path):
    table = biom.Table(DATA.T.to_numpy(), list(DATA), list(IDS))
    (tmp_path / "json.biom").write_text(table.to_json("a test"))
    with h5py.File("hdf5.biom", "w") as file:
        table.to_hdf5(file, "a test")
    for data in (table, "json.biom", "hdf5.biom"):
        assert_joined(data, SHUFFLED)
    table.add_metadata(SHEET.to_dict("index"))
    assert_joined(table)


def test_matrix_market_alone_and_from_10x(tmp_path):
    mmwrite("matrix.mtx", sparse.coo_array(DATA.T))
    assert_array_equal(as_dataset("matrix.mtx", transpose=True).values, DATA)
    features = "".join(f"ENSG{name}\t{name}\tGene Expression\n" for name in DATA)
    (tmp_path / "features.tsv.gz").write_bytes(gzip.compress(features.encode()))
    (tmp_path / "barcodes.tsv").write_text("\n".join(IDS))
    assert_joined("matrix.mtx", SHUFFLED)
    assert_joined(tmp_path, SHUFFLED, transpose=True)
    (tmp_path / "features.tsv").write_text(features.replace("\tx", "\tw"))
    assert as_dataset(tmp_path).names == ("w ENSGw", "w ENSGx", "y", "z")
    (tmp_path / "barcodes.tsv").write_text("\n".join(IDS[1:]))
    with pytest.raises(InputError, match="has 59 lines where the matrix needs 60"):
        as_dataset(tmp_path)


def test_only_the_chosen_columns_of_a_sparse_matrix_are_made_dense(monkeypatch):
    monkeypatch.setattr("condgraph.runtime.memory.available_bytes", lambda: 10**9)
    matrix = sparse.random_array((20_000, 20_000), density=1e-4, rng=0, format="csr")
    with pytest.raises(InputError, match=r"20,000 columns needs about .* \(--columns\)"):
        cg.learn_network(matrix)
    tracemalloc.start()
    dataset = as_dataset(matrix, columns=["x9", "x2"], covariates="x5")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7
    assert_array_equal(np.c_[dataset.values, dataset.covariates], matrix[:, [9, 2, 5]].toarray())


def test_an_alignment_is_a_table_of_letters(tmp_path):
    (tmp_path / "a.fasta").write_text(">a\nAC\nG\n>b\na.T\n>c\nCCT\n")
    labels = as_dataset("a.fasta", categories=True).labels
    assert labels == {"pos1": ("A", "C"), "pos2": ("-", "C"), "pos3": ("G", "T")}


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("a.h5ad", "anndata", "anndata"),
        ("a.biom", "biom", "biom"),
        ("a.fa", "Bio.SeqIO.FastaIO", "fasta"),
    ],
)
def test_a_damaged_file_and_a_missing_extra(tmp_path, monkeypatch, name, module, extra):
    (tmp_path / name).write_text("{ nothing")
    with pytest.raises(InputError, match=r"it is not (a valid|FASTA)"):
        as_dataset(name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        as_dataset(name)
