"""Pictures and reports from the command line."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from drawn import AWKWARD_NAMES, network_of, ring
from matplotlib.image import imread
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = ring(["A1", "A2", "NA", "N2"])
    cg.write_network(network.with_statistics(network.edges().assign(low=-1, high=1)), "net.json")
    Path("items.csv").write_text("\ufeffitem;scale;half\nA1;kind;odd\nNA;tense;odd\n", "utf-8")
    return lambda line: CliRunner().invoke(app, f"export {line}", catch_exceptions=False)


def svg_texts(path):
    return {text.text: text.attrib for text in ElementTree.parse(path).iterfind(".//{*}text")}


def test_fit_writes_every_picture_format(run_fit):
    starts = {"n.png": b"\x89PNG", "n.svg": b"<?xml", "n.pdf": b"%PDF", "n.html": b"<!doctype"}
    assert run_fit("survey.csv", *(f"-o{name}" for name in starts)).exit_code == 0
    assert all(Path(name).read_bytes().startswith(start) for name, start in starts.items())
    assert "Copyright (c) 2016-2026, The Cytoscape Consortium" in Path("n.html").read_text("utf-8")


@pytest.mark.parametrize("extension", ["svg", "pdf", "html"])
def test_the_same_network_gives_the_same_file(export, extension):
    export(f"net.json -o 1.{extension} -o 2.{extension}")
    assert Path(f"1.{extension}").read_bytes() == Path(f"2.{extension}").read_bytes()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--groups items.csv", {"kind", "tense"}),
        ("--groups items.csv --group-column half --title Items", {"odd", "Items"}),
        ("--group-pattern '^(.).$'", {"A", "N"}),
        ("--min-weight 0.3", {"Showing the strongest part: 2 of 4 edges."}),
        ("--plot heatmap --title '$a$'", {"Partial correlation", "$a$"}),
        ("--plot intervals", {"A1 \N{EN DASH} A2"}),
        ("--plot centralities", {"Strength", "Betweenness"}),
    ],
)
def test_picture_options(export, options, expected):
    result = export(f"net.json -o n.svg -o n.html -o n.csv {options}")
    assert result.stderr.splitlines() == ["Wrote n.svg", "Wrote n.html", "Wrote n.csv"]
    assert expected <= set(svg_texts("n.svg"))


def test_a_journals_size(export):
    export("net.json -o n.png --size 3.5 3 --dpi 100")
    assert imread("n.png").shape[:2] == (300, 350)


def test_two_pictures_share_a_layout(export):
    cg.write_network(network_of(["N2", "A1", "A2", "NA"], [(0, 2, 0.9)]), "other.json")
    export("net.json -o 1.svg --layout-with other.json")
    export("other.json -o 2.svg --layout-with net.json")
    assert all(svg_texts("1.svg")[name] == svg_texts("2.svg")[name] for name in ("A1", "NA", "N2"))


def test_a_saved_layout_places_the_nodes(export):
    Path("layout.json").write_text('{"A1": [3, 0], "A2": [2, 1], "NA": [1, 0], "N2": [0, 1]}')
    assert export("net.json -o n.svg -o n.html --layout layout.json").exit_code == 0
    across = [float(svg_texts("n.svg")[name]["x"]) for name in ("N2", "NA", "A2", "A1")]
    assert across == sorted(across)


def test_any_name_stays_text_in_an_svg(tmp_path):
    names = [AWKWARD_NAMES[0], "<b>&", "睡眠", "bell\x07"]
    cg.write_network(ring(names), tmp_path / "n.svg")
    assert {*names[:3], r"bell\x07"} <= set(svg_texts(tmp_path / "n.svg"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.json -o n.png", "No such file"),
        ("items.csv -o n.png", "not JSON"),
        ("net.json -o n.png -o n.jpg", ".png, .svg, .pdf"),
        ("net.json -o items.csv --groups items.csv", "it is the data file"),
        ("net.json -o n.png --groups absent.csv", "No such file"),
        ("net.json -o n.png --groups items.csv --group-column x", "'scale', 'half'"),
        ("net.json -o n.png --group-column x", "Give that too"),
        ("net.json -o n.png --group-pattern (", "not a regular expression"),
        ("net.json -o n.png --group-pattern z", "matches no name"),
        ("net.json -o n.png --size 900 600", "inches"),
        ("net.json -o n.png --plot selection", "no selection curve"),
    ],
)
def test_mistakes_are_explained_and_write_nothing(export, line, message):
    result = export(line)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["items.csv", "net.json"]


def test_picture_options_are_not_ignored_in_python(tmp_path):
    with pytest.raises(cg.InputError, match="'groups'"):
        cg.write_network(ring("abc"), tmp_path / "n.csv", groups=[1, 1, 2])


def test_a_report_needs_no_matplotlib(export):
    script = (
        "import sys, condgraph as cg; cg.write_network(cg.read_network('net.json'), 'n.html');"
        "sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
