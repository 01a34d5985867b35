"""Stability, differences, centralities by group, wordings and the circle show what was found."""

import numpy as np
import pandas as pd
import pytest
from drawn import AWKWARD_NAMES, clusters, ring
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from oracles import chain_rows
from typer.testing import CliRunner

import condgraph as cg
from condgraph import plotting
from condgraph.cli import app
from condgraph.export import figures

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
ROWS = pd.DataFrame(chain_rows(200, 5), columns=["a1", "a2", "b1", "b2", "b3"])


@pytest.fixture(scope="module")
def resampled():
    boot = cg.bootstrap_edges(cg.learn_network(ROWS, alpha=0.05), ROWS, 40)
    return boot, cg.case_dropping(boot.network, ROWS, 20, dropped=[0.2, 0.6])


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_each_step_keeps_what_the_last_attached_unless_the_fit_differs(resampled):
    boot, stability = resampled
    assert stability.network.edges().equals(boot.network.edges())
    paragraph = cg.methods_paragraph(stability)
    assert "40 bootstrap resamples" in paragraph
    assert "case dropping" in paragraph
    other = cg.case_dropping(boot.network, ROWS[:150], 2, dropped=[0.2]).network
    assert (other.report.bootstrap, other.report.n_rows) == (None, 150)


def test_edges_without_a_sign_have_no_influence_to_follow():
    letters = pd.DataFrame(
        np.array(list("xyz"))[np.digitize(ROWS, [-0.5, 0.5])], columns=ROWS.columns
    )
    found = cg.case_dropping(cg.learn_network(letters, alpha=0.05), letters, 2, dropped=[0.2])
    assert found.network.report.family == "potts"
    assert "strength" in found.cs()
    assert "expected_influence" not in found.cs()


def test_stability_is_the_mean_correlation_by_share(resampled):
    stability = resampled[1]
    (ax,) = plotting.plot_stability(stability, Figure(), measures="strength")
    assert_allclose(ax.lines[0].get_xydata(), stability.summary()["strength"].reset_index())
    assert ax.get_title() == f"Strength\nCS = {stability.cs()['strength']:.2f}"


@pytest.mark.parametrize("measure", ["edge_weight", "strength"])
def test_dark_squares_are_the_significant_differences_also_after_saving(
    resampled, tmp_path, measure
):
    boot = resampled[0]
    cg.write_network(boot, tmp_path / "net.json")
    ax = plotting.plot_differences(
        cg.read_network(tmp_path / "net.json"), Figure(), measure=measure
    )
    names = [name.replace("\N{EN DASH}", "--") for name in row_names(ax)]
    dark = pd.DataFrame(ax.images[0].get_array() == 1, names, names)
    tests = boot.edge_differences() if measure == "edge_weight" else boot.centrality_differences()
    assert tests["significant"].nunique() == 2
    assert [dark.loc[a, b] for a, b in tests.iloc[:, :2].values] == tests["significant"].tolist()


def test_groups_are_blocks_with_their_own_bridges():
    network, groups = clusters(6, 2), list("xyxyxy")
    figures.draw(network, figure := Figure(), plot="centralities", groups=groups)
    names, panel = row_names(figure.axes[0]), figure.axes[2]
    assert [groups[network.names.index(name)] for name in names] == list("xxxyyy")
    assert (panel.get_title(), row_names(figure.axes[-1].child_axes[0])) == (
        "Bridge strength",
        ["x", "y"],
    )
    drawn = np.vstack([dots.get_offsets() for dots in panel.collections[1:]])[:, 0]
    assert_allclose(drawn, cg.node_table(network, communities=groups)["bridge_strength"][names])


def test_several_tables_are_matched_by_name():
    first, second = (
        pd.DataFrame({"strength": x}, list(n)) for x, n in (([1, 5], "ab"), ([4, 2], "ba"))
    )
    (ax,) = plotting.plot_centralities({"_men": first, "women": second}, Figure())
    assert (row_names(ax), [list(line.get_xdata()) for line in ax.lines]) == (
        ["b", "a"],
        [[5, 1], [4, 2]],
    )
    assert [text.get_text() for text in ax.figure.legends[0].get_texts()] == ["_men", "women"]


def test_a_circle_goes_group_by_group_and_no_edge_passes_behind_a_node():
    network = clusters(24, 2)
    ax = cg.plot_network(network, Figure(), layout="circle", groups=[j % 2 for j in range(24)])
    boxes = [path.get_extents() for path in ax.collections[1].get_paths()]
    centres, radius = np.array([box.get_points().mean(axis=0) for box in boxes]), boxes[0].width / 2
    x, y = (centres - centres.mean(axis=0)).T
    assert np.argsort((np.arctan2(x, y) + 0.05) % (2 * np.pi)).tolist() == [
        *range(0, 24, 2),
        *range(1, 24, 2),
    ]
    for line in ax.collections[0].get_segments():
        assert (np.linalg.norm(line[:, None] - centres, axis=2).min(axis=0) < radius).sum() == 2


def test_names_around_a_circle_start_beyond_the_loops():
    names = tuple(f"A long name for item {j}" for j in range(6))
    ax = cg.plot_network(cg.DirectedNetwork(names, np.eye(6) / 2), Figure(), layout="circle")
    starts = np.array([text.get_position() for text in ax.texts if text.get_text()[:2] == "A "])
    loops = np.concatenate(ax.collections[0].get_segments())
    near, far = (np.hypot(*(points - starts.mean(axis=0)).T) for points in (loops, starts))
    assert len(starts) == 6
    assert near.max() < far.min()


def test_long_names_around_a_circle_stay_on_the_page():
    ax = cg.plot_network(
        ring([f"A long name for item {j}" for j in range(40)]), Figure(), layout="circle"
    )
    ax.figure.draw_without_rendering()
    assert len(ax.texts) == 40
    for text in ax.texts:
        assert all(
            ax.figure.bbox.contains(*corner) for corner in text.get_window_extent().corners()
        )


def test_wordings_stand_beside_the_picture_which_keeps_its_size():
    names = [f"item{j}" for j in range(60)]
    ax = cg.plot_network(ring(names), figure := Figure())
    figure.draw_without_rendering()
    size, wordings = (
        ax.bbox.size,
        dict(zip(names, [*AWKWARD_NAMES, *["word " * 15] * 60], strict=False)),
    )
    key = plotting.add_wordings(figure, wordings, groups=[j // 20 for j in range(60)])
    figure.draw_without_rendering()
    assert_allclose(ax.bbox.size, size, rtol=1e-3)
    boxes = [text.get_window_extent() for text in key.texts if text.get_text()]
    assert len(boxes) == 2 * 60 + 3
    assert all(box.count_overlaps(boxes) == 1 and box.x0 > ax.bbox.x1 for box in boxes)
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_the_command_draws_them_from_a_saved_network(resampled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cg.write_network(resampled[1], "net.json")
    (tmp_path / "items.csv").write_text("name,text\nb1,Costs $5 or $6\nother,Unused\n")
    (tmp_path / "export.csv").write_text(
        f"{','.join(resampled[1].network.names)}\nAsked first,b\n1,2\n"
    )
    for options, text in {
        "--wordings export.csv": "Asked first",
        "--plot stability --measure degree": "Degree",
        "--plot edge-differences --top 2": "The top 2 of",
        "--plot centrality-differences": "Strength",
        "--layout circle --wordings items.csv --group-pattern ^.": "Costs $5 or $6",
    }.items():
        assert CliRunner().invoke(app, f"export net.json -o a.svg {options}").exit_code == 0
        assert text in (tmp_path / "a.svg").read_text()
    assert "Unused" not in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plot": "stability"}, "case_dropping"),
        ({"plot": "edge-differences"}, "bootstrap_edges"),
        ({"plot": "pie"}, "'pie'"),
        ({"plot": "heatmap", "top": 3}, "no use for 'top'"),
        ({"top": 3}, "Only a chart"),
        ({"wordings": ["text"]}, "by name"),
        ({"wordings": {"z": "text"}}, "none of the variables"),
    ],
)
def test_what_cannot_be_drawn_is_explained(tmp_path, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.write_network(ring("abc"), tmp_path / "a.svg", **options)
