"""A set is drawn on one layout and scale, and lagged effects as arrows and loops."""

import numpy as np
import pytest
from drawn import clusters, diary, sites
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from numpy.testing import assert_allclose

import condgraph as cg
from condgraph.core.network import DirectedNetwork


def drawn(ax, kind):
    return next(each for each in ax.collections if type(each) is kind)


def centres(ax):
    return np.array(
        [p.get_extents().get_points().mean(0) for p in drawn(ax, PathCollection).get_paths()]
    )


def distances(ax, point):
    return np.hypot(*(centres(ax) - point).T)


def test_each_arrow_ends_at_its_targets_rim():
    lagged = diary()["temporal"]
    ax = cg.plot_network(lagged, Figure())
    radius = drawn(ax, PathCollection).get_paths()[0].get_extents().width / 2
    lines, heads = drawn(ax, LineCollection).get_segments(), drawn(ax, PolyCollection).get_paths()
    edges = lagged.edges()[::-1]
    for source, target, line, head in zip(edges.source, edges.target, lines, heads, strict=True):
        assert distances(ax, line[0])[lagged.names.index(source)] <= 1.05 * radius
        assert radius <= distances(ax, head.vertices[0])[lagged.names.index(target)] < radius + 1.5
        assert (line > 0).all()


def test_only_arrows_that_go_both_ways_bend_and_they_part():
    ax = cg.plot_network(diary()["temporal"], Figure(), layout=[(0, 0), (1, 0), (2, 0)])
    back, forth, _, lone, _ = (
        x[:, 1] - centres(ax)[0, 1] for x in drawn(ax, LineCollection).get_segments()
    )
    assert_allclose(lone, 0, atol=1e-9)
    assert back.mean() * forth.mean() < -4


def test_members_share_positions_widths_and_one_key():
    figure = Figure()
    lagged, other = cg.plot_network(diary(), figure, title="Diary")
    assert [lagged.get_title(), other.get_title()] == ["temporal", "contemporaneous"]
    assert_allclose(centres(lagged), centres(other))
    assert (
        drawn(lagged, LineCollection).get_linewidths()[1]
        == drawn(other, LineCollection).get_linewidths()[0]
    )
    (key,) = figure.findobj(Legend)
    assert key.get_texts()[0].get_text() == "Lagged effect or partial correlation"
    assert figure.get_suptitle() == "Diary"
    assert cg.plotting.largest_weight(diary()) == 0.4


def test_given_axes_are_used_and_counted():
    axes = Figure((9, 4)).subplots(1, 2)
    assert cg.plot_network(sites(), axes, min_weight=0.3) == list(axes)
    assert "In 'south': showing the strongest part: 0 of 1" in " ".join(
        axes[1].texts[-1].get_text().split()
    )
    with pytest.raises(cg.InputError, match="needs 2"):
        cg.plot_network(sites(), axes[0])


def test_of_many_panels_only_the_first_has_labels():
    networks = cg.NetworkSet({str(k): clusters(8, 4, "region {}", seed=k) for k in range(10)})
    first, *others = cg.plot_network(networks, Figure())
    assert [len(ax.texts) for ax in (first, *others)] == [8] + [0] * 9
    assert_allclose(centres(first), centres(others[-1]))


def test_a_heat_map_of_some_lagged_effects_keeps_the_most_predicted_and_its_axis():
    weights = np.zeros((4, 4))
    weights[:3, 3] = 0.5, 0.4, 0.3
    lagged = DirectedNetwork(tuple("abcd"), weights)
    ax = cg.plotting.plot_heatmap(lagged, Figure().subplots(), max_variables=2)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "d"]
    assert ax.get_xlabel().startswith("Predicted variable\nShowing")
