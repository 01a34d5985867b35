"""The heat map, the path, the intervals and the centralities show the numbers they were given."""

import numpy as np
import pandas as pd
import pytest
from drawn import AWKWARD_NAMES, clusters, network_of, ring
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from oracles import chain_rows

import condgraph as cg
from condgraph import plotting


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_the_heat_map_holds_the_weights_under_their_names():
    network = clusters(12, 4)
    ax = plotting.plot_heatmap(network, Figure(), groups=[j % 2 for j in range(12)])
    order = [network.names.index(name) for name in row_names(ax)]
    assert [j % 2 for j in order] == [0] * 6 + [1] * 6
    assert_allclose(ax.images[0].get_array(), network.weights.toarray()[np.ix_(order, order)])
    assert ax.images[0].to_rgba(0.0) == pytest.approx((1, 1, 1, 1))


def test_the_heat_map_puts_joined_variables_side_by_side():
    network = network_of("abcd", [(0, 2, 0.5), (1, 3, -0.4)])
    assert "".join(row_names(plotting.plot_heatmap(network, Figure()))) == "acbd"
    assert "".join(row_names(plotting.plot_heatmap(network, Figure(), cluster=False))) == "abcd"
    ax = plotting.plot_heatmap(network, Figure(), max_variables=2)
    assert (row_names(ax), ax.get_xlabel()) == (
        ["a", "c"],
        "Showing the strongest 2 of 4 variables.",
    )


@pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
@pytest.mark.parametrize("select", ["ebic", "cv", "stars"])
def test_the_path_and_its_selection_curve(select):
    rows = chain_rows(200, 5)
    model = cg.GraphicalLasso(select=select).fit(rows)
    path = model.path(rows, [0.3, 0.9, 0.1])
    curve, ax = plotting.plot_path(path, model.network_, Figure()).figure.axes
    source, target, _ = path[2].edges().iloc[0]
    j, k = map(path[0].names.index, (source, target))
    expected = [(path[at].info["alpha"], path[at].weights[j, k]) for at in (2, 0, 1)]
    assert_allclose(ax.collections[0].get_paths()[-1].vertices, expected)
    assert ax.lines[0].get_xdata()[0] == model.alpha_
    assert_allclose(curve.lines[0].get_ydata(), model.network_.info["selection"]["scores"])


def test_a_path_without_edges():
    path = [network_of("ab", [], alpha=alpha) for alpha in (0.5, 0.9)]
    assert not plotting.plot_path(path, ax=Figure()).collections[0].get_paths()


def test_intervals_are_drawn_beside_their_edges():
    network = ring("abc")
    edges = network.edges().assign(
        low=[0.4, -0.5, 0], high=[0.6, -0.1, 0.3], inclusion=[1, 0.9, 0.5]
    )
    ax = plotting.plot_intervals(network.with_statistics(edges), Figure())
    assert [name[::4] for name in row_names(ax)] == ["ab", "ac", "bc"]
    spans = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert_allclose(spans, [(0.4, 0.6), (0, 0.3), (-0.5, -0.1)])
    assert row_names(ax.child_axes[0]) == ["100%", "50%", "90%"]


def test_centralities_keep_one_order_in_every_panel():
    table = pd.DataFrame({"strength": [1, 3, 2], "betweenness": [4, 5, 6]}, list("abc"))
    first, second = plotting.plot_centralities(table, Figure(), top=2)
    assert (row_names(first), first.get_xlabel()) == (["b", "c"], "The top 2 of 3 variables")
    assert_allclose(second.collections[1].get_offsets(), [(5, 0), (6, 1)])


@pytest.mark.parametrize("plot", ["plot_heatmap", "plot_intervals", "plot_centralities"])
def test_names_are_never_mathematics(plot):
    network = ring(AWKWARD_NAMES)
    network = network.with_statistics(network.edges().assign(partial_low=-1, partial_high=1))
    table = pd.DataFrame({"strength": 1}, AWKWARD_NAMES)
    figure = Figure()
    getattr(plotting, plot)(table if plot == "plot_centralities" else network, figure)
    figure.draw_without_rendering()
    assert any(AWKWARD_NAMES[0] in name for name in row_names(figure.axes[0]))


@pytest.mark.parametrize(
    ("plot", "given", "message"),
    [
        ("plot_intervals", ring("abc"), "bootstrap_edges"),
        ("plot_selection", ring("abc"), "no selection curve"),
        ("plot_path", ring("abc"), "two or more"),
        ("plot_centralities", ring("abc"), "node_table"),
        ("plot_centralities", pd.DataFrame({"a": ["x"]}), "numbers"),
        ("plot_networks", [ring("abc")], "titles"),
    ],
)
def test_what_cannot_be_drawn_is_explained(plot, given, message):
    with pytest.raises(cg.InputError, match=message):
        getattr(plotting, plot)(given, ax=Figure())


def test_a_fitted_estimator_stands_for_its_network():
    rows = chain_rows(200, 5)
    model = cg.GraphicalLasso(select="ebic").fit(rows)
    assert plotting.layout(model).equals(plotting.layout(model.network_))
    assert plotting.largest_weight([model]) == abs(model.network_.weights).max()
    for plot in (plotting.plot_network, plotting.plot_heatmap, plotting.plot_selection):
        assert plot(model, Figure()).has_data()
    assert len(plotting.plot_networks({"one": model, "two": model}, Figure())) == 2
    assert len(plotting.plot_path(model.path(rows, [0.3, 0.1]), model, Figure()).figure.axes) == 2
