"""Comments, stacked headers and tables, orientation and triangles, as real tools write them."""

import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import condgraph as cg
from condgraph.core.errors import InputError
from condgraph.data import as_dataset, as_matrix, stream

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(30, 4)).round(3), columns=["AAA", "BBB", "CCC", "DDD"])
CSV = TABLE.to_csv(index=False, lineterminator="\n")
DAYS = TABLE.set_axis(pd.bdate_range("2024-01-01", periods=30, name="Date"))
MONTHS = TABLE.set_axis(range(192601, 192631)).to_csv(float_format="%8.3f", lineterminator="\n")
QUOTES = pd.concat(
    {"Close": DAYS, "High": DAYS + 1, "Low": DAYS - 1, "Open": DAYS * 2, "Volume": DAYS * 0},
    axis=1,
    names=["Price", "Ticker"],
)
COUNTS = pd.DataFrame(
    RNG.poisson(np.exp(RNG.normal(4, 2, (40, 1))), (40, 9)),
    index=[f"{a}{b}x" for a in "bcdfghjk" for b in "aeiou"],
    columns=[f"{arm}_{i}" for arm in ("ctrl", "low", "high") for i in (1, 2, 3)],
)


@pytest.fixture
def saved(tmp_path):
    def save(data):
        if not isinstance(data, str):
            return data
        (tmp_path / "data.txt").write_text(data, newline="")
        return tmp_path / "data.txt"

    return save


def by_numpy(**options):
    np.savetxt(text := io.StringIO(), TABLE, "%.3f", **options)
    return text.getvalue()


SAME_TABLE = {
    "comments as wide as the table": "# made by x, y, z, and w\n# on 1,2,3,4\n" + CSV,
    "a long banner": '# a line; with "a quote\n' * 300 + CSV,
    "comments among the rows": CSV.replace("\n0.", "\n# restarted\n0.", 1) + "# end\n",
    "NumPy's header": by_numpy(header="AAA BBB CCC DDD"),
    "prose of any width": "By A, B, C, D, E, and F.\nIt has, we say, two parts, or so.\n\n" + CSV,
    "a footnote": CSV + "Source: a survey\n",
    "a padded footnote": CSV + ",,,\nSource: a survey,,,\n",
    "French's library": (
        "This file was created by CMPT_IND_RETS using the 202401 CRSP database.\r\n"
        "It contains value- and equal-weighted returns, for 4 portfolios.\r\n\r\n"
        "Missing data are indicated by -99.99 or -999.\r\n\r\n\r\n"
        f"  Average Value Weighted Returns -- Monthly\r\n{MONTHS}\r\n\r\n"
        f" Annual Factors: January-December \r\n{MONTHS}\r\nCopyright 2024 Someone\r\n"
    ),
    "French's text": "Made using the 202401 database.\nIt has returns for 4 portfolios.\n\n"
    + f"{MONTHS}\n Annual Factors\n{MONTHS}".replace(",", " "),
    "Qualtrics' timers": TABLE.assign(
        **{"ResponseId": "R", "Q4_Page Submit": 2.5, "Q2_5_TEXT": "cats", "FL_4_DO": "A|B"}
    ).to_csv(index=False),
    "a second table without a title": CSV + "\n" + CSV,
    "a wider second table": CSV + "\nMore\n" + pd.concat([QUOTES] * 3).to_csv(),
    "a narrower second table": CSV + "\nMeans\nname,mean\nAAA,1\nBBB,2\n",
    "yfinance": QUOTES.to_csv(),
    "yfinance by ticker": QUOTES.swaplevel(axis=1).sort_index(axis=1).to_csv(),
    "yfinance's frame": QUOTES,
    "yfinance's closes": QUOTES[["Close"]].to_csv(),
    "yfinance with an empty column": QUOTES[["Close"]].to_csv(lineterminator=",\n"),
    "identifiers that start like comments": TABLE.rename(index="#a{}".format).to_csv(sep="\t"),
    "REDCap's labels": TABLE.assign(**{"Event Name": "Baseline", "Complete?": "Complete"}).to_csv(),
    "mothur": pd.concat(
        [pd.DataFrame({"label": 0.03, "Group": COUNTS.index[:30], "numOtus": 4}), TABLE], axis=1
    ).to_csv(sep="\t", index=False),
    "boxes ticked": TABLE.assign(Q5=["1,3", "2", "1,2,4"] * 10).to_csv(index=False),
    "remarks": TABLE.assign(why=["no"] * 9 + [None] * 5 + [*COUNTS.index[:16]]).to_csv(index=False),
    "times of day": TABLE.assign(bedtime=["23:10", "0:15", "22:00"] * 10).to_csv(index=False),
}


@pytest.mark.parametrize("data", SAME_TABLE.values(), ids=SAME_TABLE)
def test_the_table_is_found(saved, data):
    dataset = as_dataset(saved(data))
    assert dataset.names == tuple(TABLE)
    assert_array_equal(dataset.values, TABLE)


def test_the_quotes_of_one_ticker(saved):
    one = QUOTES.loc[:, (slice(None), ["AAA"])]
    assert_allclose(as_dataset(saved(one.to_csv())).values, one)


def test_the_tickers_of_a_price_frame_can_be_chosen():
    assert_array_equal(as_dataset(QUOTES, columns=["BBB", "AAA"]).values, TABLE[["BBB", "AAA"]])
    assert_array_equal(as_dataset(QUOTES, columns=[("Open", "AAA")]).values, 2 * TABLE[["AAA"]])


def test_a_table_ends_in_the_same_place_however_it_is_cut(saved, monkeypatch):
    monkeypatch.setattr("condgraph.data.streaming.BLOCK_CELLS", 1)
    path = saved(CSV.replace("\n0.", "\n\n0.") + "\n\nMore\n" + CSV)
    for size in (1, 50, 400):
        monkeypatch.setattr("condgraph.data.text.PIECE_CHARACTERS", size)
        assert_array_equal(np.vstack([block.values for block in stream(path)]), TABLE)


def test_a_heading_within_a_table_does_not_end_it(saved):
    with pytest.raises(InputError, match="line 33 has 1 cell"):
        as_dataset(saved(CSV + "\nGroup B\n" + CSV.partition("\n")[2]))


def test_a_header_with_merged_cells(saved):
    text = "before,,after,\nmood,sleep,mood,sleep\n" + CSV.partition("\n")[2]
    names = as_dataset(saved(text)).names
    assert names == ("before mood", "before sleep", "after mood", "after sleep")


@pytest.mark.parametrize("name", ["# of children", "% fat"])
def test_a_first_name_that_starts_like_a_comment(saved, name):
    assert as_dataset(saved(CSV.replace("AAA", name))).names[0] == name


def test_points_that_may_separate_thousands(saved):
    assert (
        "Read 1.200 as a fraction" in as_dataset(saved("a\tb\n850\t1\n1.200\t2\n9\t4\n")).notes[0]
    )


def tabs(frame, heading):
    return frame.to_csv(sep="\t", index_label=heading, lineterminator="\n")


GENES = COUNTS.set_axis([f"{x}{i}" for x in ("Rpl", "Slc", "Cd", "Krt") for i in range(1, 11)])
SAMPLE_LINE = "!Sample_title" + '\t"a b"' * 9 + "\n"
IN_THE_ROWS = {
    "QIIME": "# Constructed from biom file\n"
    + tabs(COUNTS.assign(taxonomy="k__Bacteria; p__Firmicutes"), "#OTU ID"),
    "MetaPhlAn": "#mpa_v30_CHOCOPhlAn\n" + tabs(COUNTS, "clade_name"),
    "GEO": '!Series_title\t"A, b"\n\n'
    + SAMPLE_LINE * 250
    + "!series_matrix_table_begin\n"
    + tabs(COUNTS, "ID_REF")
    + "!series_matrix_table_end\n",
    "HTSeq": tabs(pd.concat([COUNTS, COUNTS[:1].set_axis(["__no_feature"])]), "gene_id"),
    "a last row of totals": tabs(pd.concat([COUNTS, COUNTS.sum().to_frame("Total").T]), "gene"),
    "thousands apart": tabs(COUNTS.map(lambda x: f"{x:,}".replace(",", "\xa0")), "gene"),
    "symbols": GENES.to_csv(),
    "symbols after R's row numbers": GENES.reset_index(names="name").to_csv(),
    "symbols in a frame": GENES,
    "accessions": COUNTS.set_axis([f"ENSG{i:011}" for i in range(40)]).to_csv(index_label=False),
    "runs": COUNTS.set_axis([f"SRR{i}0000" for i in range(9)], axis=1).to_csv(),
}


@pytest.mark.parametrize("data", IN_THE_ROWS.values(), ids=IN_THE_ROWS)
def test_variables_in_the_rows_are_read_so(saved, data):
    dataset = as_dataset(saved(data))
    assert_array_equal(dataset.values, COUNTS.T)
    assert "--no-transpose" in " ".join(dataset.notes)


PROPERTIES = pd.DataFrame(RNG.normal([0.5, 3e3, 20], [0.1, 500, 3], (40, 3)), GENES.index, [*"abc"])


@pytest.mark.parametrize(
    "table",
    [
        COUNTS.set_axis([*"abcdefghi"], axis=1),
        TABLE.T.add_prefix("S"),
        PROPERTIES,
        TABLE.T.reset_index(drop=True).add_prefix("Sample_"),
    ],
)
def test_a_doubtful_table_stops_until_it_is_told(table):
    with pytest.raises(InputError, match=r"--transpose.*--no-transpose"):
        cg.learn_network(table)
    assert_array_equal(as_dataset(table, transpose=False).values, table)
    assert_array_equal(as_dataset(table, transpose=True).values, table.T)


@pytest.mark.parametrize(
    "table",
    [
        COUNTS.T,
        GENES.T,
        COUNTS.set_axis([f"P{i}" for i in range(40)]),
        COUNTS.rename_axis("participant"),
        DAYS.set_axis([f"patient{i}" for i in range(4)], axis=1),
    ],
)
def test_observations_in_the_rows_stay_there(table):
    assert_array_equal(as_dataset(table).values, table)


def test_a_tall_file_of_genes_is_not_streamed_as_samples(saved, monkeypatch):
    monkeypatch.setattr("condgraph.fitting.plan.is_tall", lambda _: True)
    path = saved(tabs(np.log(COUNTS + 1.5), "gene"))
    with pytest.warns(cg.AdviceWarning, match="variables in the rows"):
        assert cg.learn_network(path, alpha=0.9).names == tuple(COUNTS.index)


R = TABLE.corr().abs().round(3)


def triangle(matrix, is_lower, has_diagonal, fill, has_labels):
    is_kept = np.tri(4, k=has_diagonal - 1, dtype=bool)
    half = matrix.where(is_kept if is_lower else is_kept.T, 0 if fill == "zeros" else np.nan)
    if fill != "ragged":
        return half if fill == "frame" else half.to_csv(index=has_labels)
    rows = [[name] * has_labels + [*map(str, row.dropna())] for name, row in half.iterrows()]
    return "".join(" ".join(row) + "\n" for row in [matrix.columns, *rows])


@pytest.mark.parametrize("has_labels", [True, False])
@pytest.mark.parametrize("fill", ["ragged", "blank", "zeros", "frame"])
@pytest.mark.parametrize(("matrix", "has_diagonal"), [(R, True), (R, False), (9 * R, True)])
@pytest.mark.parametrize("is_lower", [True, False])
def test_either_triangle(saved, matrix, is_lower, has_diagonal, fill, has_labels):
    found, names = as_matrix(saved(triangle(matrix, is_lower, has_diagonal, fill, has_labels)))
    assert names == tuple(R)
    assert_allclose(found, matrix)


def test_a_triangle_from_a_paper(saved):
    text = "Variable,1,2,3\nWorry,--,,\nSleep,-.45**,--,\nMood,.30*,.10,\N{EM DASH}\n"
    found, names = as_matrix(saved(text))
    assert names == ("Worry", "Sleep", "Mood")
    assert_array_equal(found, [[1, -0.45, 0.3], [-0.45, 1, 0.1], [0.3, 0.1, 1]])


@pytest.mark.parametrize("corner", ["", "item"])
@pytest.mark.parametrize("is_lower", [True, False])
def test_a_triangle_without_its_empty_row_and_column(saved, corner, is_lower):
    half = R.where(np.tri(4, k=-1, dtype=bool)).iloc[1:, :-1]
    found, names = as_matrix(saved((half if is_lower else half.T).to_csv(index_label=corner)))
    assert names == tuple(R)
    assert_allclose(found, R)


def test_a_triangle_with_a_gap_is_not_cut_short(saved):
    matrix = pd.DataFrame(np.eye(6) / 2 + 0.5).where(np.tri(6, dtype=bool).T).add_prefix("v")
    matrix.iloc[1, 3] = np.nan
    assert as_matrix(saved(matrix.to_csv(index=False)))[0].shape == (6, 6)


def test_a_triangle_that_may_lack_its_diagonal(saved):
    with pytest.raises(InputError, match="whether this triangle has its diagonal"):
        as_matrix(saved(".6\n.36 .6\n.2 .36 .6\n"))
    with pytest.raises(InputError, match="--covariance"):
        cg.learn_network(saved(triangle(R, True, False, "blank", True)))


def test_a_workbook_as_people_keep_it(tmp_path):
    book = openpyxl.Workbook()
    old, sheet = book.active, book.create_sheet("Now")
    old.sheet_state = "hidden"
    sheet.append(["ratio", "awake", "hours slept", "bedtime"])
    for row, ratio in enumerate([0.5, "#DIV/0!", None, "#REF!"]):
        old.append([1, 2, row])
        spans = [datetime.timedelta(hours=23 + row), datetime.time(6 + row, 30)]
        sheet.append([ratio, *spans, datetime.time(22, row)])
    for row in ([], ["Summary"], ["mean", "least", "most"], [1, 2, 3]):
        sheet.append(row)
    book.save(tmp_path / "data.xlsx")
    dataset = as_dataset(tmp_path / "data.xlsx")
    assert dataset.names == ("ratio", "awake", "hours slept")
    assert_allclose(dataset.values[:, 1:].T, [[23, 24, 25, 26], [6.5, 7.5, 8.5, 9.5]])
    for words in ("1 of them hidden", "#DIV/0! in A3, #REF! in A5", "'bedtime'", "before line 7"):
        assert words in " ".join(dataset.notes)


def test_durations_in_a_frame():
    frame = TABLE.assign(nap=pd.to_timedelta(abs(TABLE.AAA), unit="h"), sleep="7:45")
    assert_allclose(as_dataset(frame).values[:, 4:], np.c_[abs(TABLE.AAA), [7.75] * 30], atol=1e-6)
    assert_allclose(as_dataset(frame, covariates="nap").covariates[:, 0], abs(TABLE.AAA), atol=1e-6)
