"""Names stay distinct and legible, and every sign can be read."""

import pytest
from drawn import network_of, ring
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.text import Text

import condgraph as cg
from condgraph.core.errors import quoted
from condgraph.core.wording import printable
from condgraph.export.facts import facts
from condgraph.plotting.labels import shortened, wrapped

MIXED = network_of(
    ["smoker", "status", "age", "region"],
    [(0, 1, -0.35), (1, 2, 0.125), (0, 2, 0.125), (2, 3, 9)],
    family="mixed",
    kinds={"smoker": "binary", "status": "binary", "region": "categorical"},
    levels={"smoker": ["0", "1"], "status": ["diseased", "healthy"], "region": list("nes")},
    n_samples=100,
)


def texts(network):
    cg.plot_network(network, figure := Figure())
    return " ".join(text.get_text().replace("\n", " ") for text in figure.findobj(Text))


def test_spaces_and_joiners_are_letters_but_controls_are_not():
    name = "睡眠\u3000質\u00a0می\u200cشود 👩\u200d🔬"
    assert (printable(name), quoted([name])) == (name, f"'{name}'")
    assert printable("\u202e\u2028\x1b") == r"\u202e\u2028\x1b"


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.lists(st.sampled_from(["how often did you ", "a" * 25, "x", "y"]), max_size=9)))
def test_shortened_names_stay_distinct(parts):
    names = {"".join(part) for part in parts}
    assert len(set(shortened(names, 26))) == len(names)


def test_names_that_differ_in_two_places_stay_distinct():
    names = [f"{'a' * 12}{x}{'b' * 30}{y}{'c' * 30}" for x in "12" for y in "12"]
    assert len(set(shortened(names, 30))) == 4


def test_wide_letters_wrap_sooner():
    (label,) = wrapped(["過去二週間に気分が落ち込むことがありましたか"])
    assert max(map(len, label.split("\n"))) <= 11


def test_the_level_of_a_sign_is_named_everywhere():
    assert "status = healthy" in texts(MIXED)
    assert "smoker =" not in texts(MIXED)
    assert "status = healthy" in MIXED._repr_html_()
    assert "'healthy' in 'status'" in facts(MIXED)["Signs"]
    assert "'healthy' in 'status'" in cg.methods_paragraph(MIXED)


def test_a_level_that_all_share_is_named_once():
    votes = ring("abc", levels={name: ["nay", "yea"] for name in "abc"})
    assert texts(votes).count("yea") == 1


def test_an_edge_with_no_sign_is_explained_and_hides_no_other():
    assert cg.plotting.largest_weight([MIXED]) == 0.625
    assert "0.62 or stronger (no sign)" in texts(MIXED)
    assert "categorical variable has no sign" in texts(MIXED)


def test_an_edge_with_no_sign_is_no_expected_influence():
    table = cg.node_table(MIXED, communities=[0, 0, 0, 1]).loc["age"]
    assert (table["strength"], table["expected_influence"]) == (9.25, 0.25)
    assert (table["bridge_strength"], table["bridge_expected_influence"]) == (9, 0)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("[1", "Save layout"),
        ("3", "Save layout"),
        ('{"z": [0, 0]}', "none of"),
        ('{"a": 1}', "two"),
    ],
)
def test_a_wrong_layout_file_is_explained(tmp_path, contents, message):
    (tmp_path / "layout.json").write_text(contents)
    with pytest.raises(cg.InputError, match=message):
        cg.plot_network(ring("abc"), Figure(), layout=tmp_path / "layout.json")
