"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from condgraph.core.errors import InputError
from condgraph.data import as_dataset

CLEAN = "größe,age,score\n1.5,31,2\n2.25,,4\n-0.5,47,3\n8,29,\n"
NAMES = ("größe", "age", "score")
VALUES = np.array([[1.5, 31, 2], [2.25, np.nan, 4], [-0.5, 47, 3], [8, 29, np.nan]])
FRAME = pd.DataFrame(VALUES, columns=NAMES)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(contents, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return as_dataset(path, **options)

    return read


def assert_clean(dataset, note=None):
    assert dataset.names == NAMES
    assert_array_equal(dataset.values, VALUES)
    assert [note in sentence for sentence in dataset.notes] == ([True] if note else [])


SAME_RESULT = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "spaces": FRAME.to_string(index=False),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank lines around": "\n \n" + CLEAN + ",,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator after the data only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after the header only": HEADER + ",\n" + BODY,
    "padding": CLEAN.replace(",", " , "),
    "words for gaps": EUROPEAN.replace(";;", "; NA ;").replace(";\n", ";.\n"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
}


@pytest.mark.parametrize("contents", SAME_RESULT.values(), ids=SAME_RESULT)
def test_the_same_table_saved_another_way(read, contents):
    assert_clean(read(contents))


@pytest.mark.parametrize(
    ("contents", "note"),
    [
        (CLEAN.encode("cp1252"), "Windows-1252"),
        ("My study\n\n" + CLEAN, "Skipped 1 line(s) above the table, starting with 'My study'"),
        ("My study, wave 1\n" + EUROPEAN, "Skipped 1 line"),
        ("Year,2024,\nBy,me,\n,,\n" + CLEAN, "Skipped 2 line"),
        ("sep=;\n" + EUROPEAN, "Skipped 1 line"),
        (CLEAN.replace("score\n", "score\nm,years,points\n"), "line 2, a further header with 'm'"),
        (CLEAN.replace("4\n-", "4\n\n,,\n-"), "Skipped 2 empty line"),
        (FRAME.to_csv(), "row names"),
        (FRAME.reset_index(names="Unnamed: 0").to_csv(), "row names"),
        (FRAME.to_csv(index_label=False), "row names"),
        (FRAME.set_axis(list("pqrs")).to_csv(index_label=False, sep=" ", na_rep="NA"), "row names"),
        (FRAME.assign(remark=["a\nb", 'c "d"', "e,f", "g"]).to_csv(index=False), "'remark'"),
    ],
)
def test_what_is_skipped_is_said(read, contents, note):
    assert_clean(read(contents), note)


@pytest.mark.parametrize(
    ("text", "first_row"),
    [(BODY, VALUES[0]), ("1,2,3\n4,5,6\n7,8,9\n", [1, 2, 3]), ("1,\n2,3\n4,5\n", [1, np.nan])],
)
def test_a_file_without_a_header_keeps_its_first_row(read, text, first_row):
    dataset = read(text)
    assert dataset.names[:2] == ("x0", "x1")
    assert_array_equal(dataset.values[0], first_row)
    assert "holds data, not names" in dataset.notes[0]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,1\n.5,.1\n.2,.7\n.3,.9\n", ("0", "1")),
        ("country,2019,2020\nfr,1,2\nde,3,4\nit,5,9\n", ("2019", "2020")),
    ],
)
def test_numbers_can_be_names(read, text, names):
    dataset = read(text)
    assert dataset.names == names
    assert "as column names" in dataset.notes[0]


QUALTRICS = pd.DataFrame({"Progress": 100, "ResponseId": [f"R_{row}" for row in range(24)]})


@pytest.mark.parametrize("answers", [[1, 2, 3], ["Never", "Sometimes", "Often"]])
@pytest.mark.parametrize(("name", "n_headers"), [("data.csv", 2), ("data.xlsx", 1)])
def test_a_qualtrics_export(tmp_path, answers, name, n_headers):
    items = pd.DataFrame({"Q1": answers * 8, "Q2": answers[::-1] * 8})
    export = QUALTRICS.join(items)
    headers = [[f"How, then,\nis {c}?" for c in export], [f'{{"ImportId":"{c}"}}' for c in export]]
    export = pd.concat([pd.DataFrame(headers[:n_headers], columns=export.columns), export])
    (export.to_csv if name == "data.csv" else export.to_excel)(tmp_path / name, index=False)
    found, expected = (as_dataset(data, categories=True) for data in (tmp_path / name, items))
    assert (found.names, found.labels) == (("Q1", "Q2"), expected.labels)
    assert_array_equal(found.values, expected.values)
    assert sum("further header" in note for note in found.notes) == n_headers
    assert any("look like ratings" in note for note in found.notes) == bool(found.labels)


def test_a_first_row_with_one_rare_level_is_data(read):
    assert len(read("a,b,c\nodd,u,x\n" + "p,u,x\nq,v,y\n" * 10, categories=True).values) == 21


def test_a_redcap_export_with_two_visits(read):
    export = pd.DataFrame({"record_id": np.arange(40) // 2, "party_id": np.arange(40) % 7})
    export = export.assign(redcap_event_name=["before", "after"] * 20, form_complete=2)
    dataset = read(export.to_csv(index=False))
    assert dataset.names == ("party_id",)
    assert "'record_id': identifiers are not variables. Some repeat" in dataset.notes[1]


def test_a_point_that_may_separate_thousands_is_pointed_out(read):
    assert "Read 1.200 as a fraction" in read("a;b\n850;1\n1.200;2\n2.400;4\n").notes[0]


@pytest.mark.parametrize(
    "text",
    [
        'a,b\n"1,047.5",1\n"-2,000",2\n3.5,4\n',
        "a;b\n1.047,5;1\n-2.000;2\n3,5;4\n",
        "a;b\n1\xa0047,5;1\n-2\xa0000;2\n3,5;4\n",
        "a;b\n1'047.5;1\n-2'000;2\n3.5;4\n",
        "a,b\n1047.5,1\n\uff0d2000,2\n\uff13\uff0e\uff15,4\n",
    ],
)
def test_numbers_that_can_be_read_in_only_one_way(read, text):
    assert_array_equal(read(text).values[:, 0], [1047.5, -2000, 3.5])


@pytest.mark.parametrize("top", ["", "#1.2\n2\t3\n"])
def test_a_gene_length_is_not_a_sample(read, top):
    text = "Geneid\tChr\tLength\ta\tb\tc\ng1\tX\t900\t1\t2\t3\ng2\t1\t750\t4\t5\t7\n"
    assert_array_equal(read(top + text, transpose=True).values, [[1, 4], [2, 5], [3, 7]])


def test_one_column(read):
    assert_array_equal(read("a\n1.5\n2\n3\n").values, [[1.5], [2], [3]])


def test_a_row_of_gaps_is_kept(read):
    assert_array_equal(read("a,b\n1,2\nNA,NA\n3,5\n").values, [[1, 2], [np.nan, np.nan], [3, 5]])


def test_labels_that_look_alike_are_one_level(read):
    text = "a,where\n1,Côte\n2,Co\u0302te\n3,Sud\n4,Côte\n5,Sud.\n"
    assert read(text, categories=True).labels == {"where": ("Côte", "Sud")}


def test_yes_and_no(read):
    dataset = read("a,b,c\nYes,TRUE,true\nyes ,FALSE,\n NO,TRUE,false\n")
    assert_array_equal(dataset.values, [[1, 1, 1], [1, 0, np.nan], [0, 1, 0]])
    assert "Read yes or true as 1, and no or false as 0, in 'a', 'b'" in dataset.notes[0]


def test_a_decimal_comma_far_down(read):
    assert_array_equal(read("a;b\n" + "1;2\n" * 500 + "2,5;3\n").values[-1], [2.5, 3])


def test_a_letter_far_down_decides_the_encoding(read):
    text = "a,who\n" + "1,one\n" * 100_000 + "2,café\n"
    for encoding in ("utf-8", "cp1252"):
        assert read(text.encode(encoding), categories=True).labels == {"who": ("café", "one")}


def test_a_change_of_encoding_beyond_the_sample(tmp_path, monkeypatch):
    monkeypatch.setattr("condgraph.data.text.SAMPLE_BYTES", 1)
    (path := tmp_path / "data.csv").write_bytes("ä,b\n1,2\n".encode() + "3,café".encode("cp1252"))
    with pytest.raises(InputError, match=r"encoding changes at .*xe9"):
        as_dataset(path)


def test_a_quoted_delimiter_cannot_hide_a_short_line(read):
    with pytest.raises(InputError, match="line 3 has 2 cell"):
        read('a,b,c\n"u",1,2\n"v,w",3\n"x",4,5\n"y",6,7\n')


@pytest.mark.parametrize("marks", [",.", ";,", "\t.", " ."])
def test_a_wide_file(read, marks):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 900)).round(3)).add_prefix("g")
    text = "Title\n" + wide.to_csv(sep=marks[0], decimal=marks[1], quoting=2 * (marks[1] == "."))
    assert_array_equal(read(text).values, wide)


@pytest.mark.parametrize("first", ["u", "u,1", "u\n1", "", 3.5])
@pytest.mark.parametrize("last", [2.5, np.nan, "yes"])
def test_gaps_and_text_in_a_wide_file(read, first, last):
    values = np.random.default_rng(0).integers(0, 4, (4, 400)).astype(float)
    wide = pd.DataFrame(values).add_prefix("g").replace(0, np.nan).assign(last=last)
    wide.insert(0, "first", first)
    found = read(wide.to_csv(index=False, lineterminator="\n"), categories=True)
    expected = as_dataset(wide, categories=True)
    assert_array_equal(found.values, expected.values)
    assert (found.labels, found.notes) == (expected.labels, expected.notes)


def test_a_likely_missing_code_is_pointed_out(read):
    text = "a,b\n1,-99\n-99,-80\n3,40\n2,-60\n"
    (note,) = read(text).notes
    assert note.startswith("-99 in 'a' looks like a code")
    declared = read(text, missing_values=["-99"])
    assert np.isnan(declared.values[1, 0])
    assert declared.notes == ()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("Title\n\n" + CLEAN.replace("47", "old"), "'age' holds 'old' on line 6.*--missing-values"),
        (CLEAN.replace("47", "inf"), "'age' holds inf on line 4"),
        (CLEAN.replace("47,", ""), "line 4 has 2 cell"),
        (CLEAN.replace("47", "4,7"), "line 4 has 4 cell"),
        (CLEAN.replace("47", '"47'), "line 4 never ends"),
        (CLEAN.replace("score", "age"), "repeated: 'age'"),
        (CLEAN.replace("score\n", "score\nm,,\n"), "'m' on line 2.*units"),
        (EUROPEAN.replace("47", "1.047"), "'1.047' on line 4.*thousands separator"),
        ("a,b\n1.5,2,3\n2.5,4,5\n3.5,6,7\n", "line 2 has 3 cell"),
        ("a\tb\n1,200\t1\n3,400\t2\n5,600\t2\n", "'1,200' on line 2.*thousands separator"),
        (EUROPEAN.replace("47", "1,047.5"), "'1,047.5' on line 4.*decimal comma"),
        (CLEAN.replace("47", "(4.7)"), r"'\(4.7\)' on line 4.*minus sign"),
        ("who,a\nann,1\nbo,2\ncy,4\nTotal,7\n", "line 5, is labelled .Total."),
        (HEADER, "0 samples"),
        ("", "empty"),
        (" \n\n", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "not a whole gzip file"),
    ],
)
def test_a_bad_file_is_explained(read, contents, message):
    with pytest.raises(InputError, match=message):
        read(contents)


def test_a_path_that_is_not_a_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv.*no such file"):
        as_dataset(str(tmp_path / "absent.csv"))
    with pytest.raises(InputError, match="is a folder"):
        as_dataset(tmp_path)


def test_parquet(tmp_path):
    FRAME.assign(id=[4, 8, 6, 5]).to_parquet(tmp_path / "data.parquet")
    assert_clean(as_dataset(tmp_path / "data.parquet"), "'id'")


def test_excel_with_a_cover_sheet_and_numbers_typed_as_text(tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"About": ["My study"]}).to_excel(book, sheet_name="Cover", index=False)
        typed = FRAME.assign(größe=["1,5", "2,25", "-0,5", "8"])
        typed.to_excel(book, sheet_name="Wave 1", index=False)
    assert_clean(as_dataset(tmp_path / "data.xlsx"), "Read only 'Wave 1'")


def test_excel(tmp_path):
    path = tmp_path / "data.xlsx"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        FRAME.to_excel(book, index=False, startrow=2, startcol=1)
        book.sheets["Sheet1"]["A1"] = "My study"
    assert_clean(as_dataset(path), "My study")


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("data.xlsx", "python_calamine", "excel"),
        ("data.parquet", "pyarrow.parquet", "parquet"),
        ("data.sav", "pyreadstat", "spss"),
    ],
)
def test_a_damaged_file_and_a_missing_extra(read, monkeypatch, name, module, extra):
    with pytest.raises(InputError, match="not a valid"):
        read(CLEAN, name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        read(CLEAN, name)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    names=st.lists(st.text("abcéßµ°€", min_size=1), min_size=2, max_size=5, unique=True),
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Results\n\n"]),
    gap=st.sampled_from(["", "NA", "."]),
    seed=st.integers(0, 1000),
)
def test_any_dialect_reads_back(
    tmp_path_factory, names, marks, encoding, line_end, title, gap, seed
):
    rng = np.random.default_rng(seed)
    values = rng.normal(scale=50, size=(12, len(names))).round(2)
    values[:, 1:][rng.random(values[:, 1:].shape) < 0.1] = np.nan
    names = [f"{name}v" for name in names]
    text = title + pd.DataFrame(values, columns=names).to_csv(
        index=False, sep=marks[0], decimal=marks[1], na_rep=gap, lineterminator="\n"
    )
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    path.write_bytes(text.replace("\n", line_end).encode(encoding))
    dataset = as_dataset(path)
    assert dataset.names == tuple(names)
    assert_array_equal(dataset.values, values)
