"""What `plot_network` draws is the network, legibly."""

from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from drawn import AWKWARD_NAMES, clusters, network_of, ring
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PatchCollection, PathCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from numpy.testing import assert_allclose

import condgraph as cg
from condgraph.core.meaning import SIGN_COLORS


def figure(size=None):
    return FigureCanvasAgg(Figure(size)).figure


def draw(network, **options):
    return cg.plot_network(network, figure(), **options)


def texts(ax):
    return [text.get_text() for text in ax.texts]


def key(ax):
    legends = [artist for artist in ax.artists if isinstance(artist, Legend)]
    return [text.get_text() for legend in legends for text in legend.get_texts()]


def nodes(ax):
    return next(each for each in ax.collections if isinstance(each, PathCollection))


def centres(ax):
    return np.array([path.get_extents().corners().mean(axis=0) for path in nodes(ax).get_paths()])


def test_each_line_joins_its_variables_with_its_sign_and_width():
    ax = draw(network_of("abcd", [(0, 1, 0.1), (1, 2, -0.4), (0, 3, 0.2)]))
    lines, place = ax.collections[0], {text.get_text(): text.get_position() for text in ax.texts}
    assert_allclose(lines.get_segments(), [[place[end] for end in e] for e in ("ab", "ad", "bc")])
    signs = ["positive", "positive", "negative"]
    assert list(map(to_hex, lines.get_colors())) == [SIGN_COLORS[sign] for sign in signs]
    thin, middle, thick = lines.get_linewidths()
    assert thick - middle == pytest.approx(2 * (middle - thin))
    assert key(ax)[:2] == ["Partial correlation", "\N{MINUS SIGN}0.4"]


def test_an_edge_at_a_category_has_no_sign():
    kinds = {"a": "count", "b": "count", "c": "categorical"}
    ax = draw(network_of("abc", [(0, 1, 0.1), (1, 2, 0.4)], family="mixed", kinds=kinds))
    assert to_hex(ax.collections[0].get_colors()[-1]) == SIGN_COLORS["unsigned"]
    assert "0.4 (no sign)" in key(ax)


@pytest.mark.parametrize(
    ("size", "name", "inches"),
    [
        (60, "v{}", None),
        (100, "SENATOR (R {})", None),
        (20, "How often in the last two weeks were you bothered by problem {}?", None),
        (100, "a long name {}", (4, 3)),
    ],
)
def test_labels_never_collide_and_none_is_dropped_silently(size, name, inches):
    ax = cg.plot_network(clusters(size, 10, name), figure(inches))
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in (*ax.texts, *ax.artists)]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    if inches:
        assert texts(ax)[-1] == f"No room for {size + 1 - len(ax.texts)} labels."
    else:
        assert len(ax.texts) == size


def test_names_are_never_mathematics():
    groups = dict(zip(AWKWARD_NAMES, AWKWARD_NAMES, strict=True))
    with matplotlib.rc_context({"text.parse_math": True}):
        ax = draw(ring(AWKWARD_NAMES), groups=groups, title=AWKWARD_NAMES[0])
        ax.figure.draw_without_rendering()  # the first name is not valid mathematics
    unspaced = {"".join(text.split()) for text in texts(ax)}
    assert unspaced == {"".join(name.split()) for name in AWKWARD_NAMES}
    assert {AWKWARD_NAMES[0], AWKWARD_NAMES[3]} <= set(key(ax))


@pytest.mark.parametrize(
    "groups",
    [
        ["x", "y", "x", None],
        {"a": "x", "b": "y", "c": "x", "elsewhere": "z"},
        {"x": ["a", "c"], "y": ["b"]},
        pd.Series(["x", "x", "y"], ["c", "a", "b"]),
        pd.Series(["x", "y", "x", np.nan]),
    ],
)
def test_every_way_to_give_groups(groups):
    ax = draw(ring("abcd"), groups=groups)
    a, b, c, d = map(to_hex, nodes(ax).get_facecolors())
    assert a == c
    assert len({a, b, d}) == 3
    assert key(ax)[-2:] == ["x", "y"]


def test_many_groups_differ_in_colour_or_shape():
    network = clusters(30, 10)
    drawn = nodes(draw(network, groups=network.names))
    looks = zip(drawn.get_facecolors(), drawn.get_paths(), strict=True)
    shapes = {(to_hex(c), tuple((p.vertices[1] - p.vertices[0]).round(3))) for c, p in looks}
    assert len(shapes) == 30


def test_a_ring_is_filled_clockwise_from_the_top():
    shares = pd.DataFrame({"predictability": [0.25, 0, np.nan]}, list("abc"))
    network = ring("abc").with_statistics(nodes=shares)
    ax = draw(network)
    tracks, filled = (each for each in ax.collections if isinstance(each, PatchCollection))
    assert (len(tracks.get_paths()), len(filled.get_paths())) == (2, 1)
    assert_allclose(filled.get_paths()[0].get_extents().min, centres(ax)[0])
    assert "predictability" not in key(draw(network, predictability=False))


def test_networks_side_by_side_share_positions_and_widths():
    first = network_of("abcd", [(0, 1, 0.2), (1, 2, 0.6)])
    second = network_of("abcd", [(0, 3, 0.2)])
    left, right = cg.plotting.plot_networks({"men": first, "women": second}, figure())
    assert_allclose(centres(left), centres(right))
    assert left.collections[0].get_linewidths()[0] == right.collections[0].get_linewidths()[0]


@pytest.mark.parametrize("form", [dict, lambda places: list(places.values())])
def test_a_given_layout_keeps_its_shape(form):
    a, b, c = centres(draw(ring("abc"), layout=form({"a": (0, 0), "b": (2, 0), "c": (0, 1)})))
    assert_allclose([b - a, c - a] / (c - a)[1], [(2, 0), (0, 1)], atol=1e-9)


@pytest.mark.parametrize(
    ("network", "options", "note"),
    [
        (network_of("a", []), {}, "No edges."),
        (network_of("abc", []), {}, "No edges."),
        (ring("abcd"), {"min_weight": 0.3}, "Showing the strongest part: 2 of 4 edges."),
        (ring("abcd"), {"max_edges": 1, "isolated": False}, "1 of 4 edges and 2 of 4 variables."),
        (network_of(list(map(str, range(90))), [(0, 1, 1)]), {}, "2 of 90 variables; the others"),
        (clusters(6000, 100), {}, "Showing the strongest part: 10,000 of "),
    ],
)
def test_what_is_left_out_is_said(network, options, note):
    assert note in texts(draw(network, **options))[-1]


def test_labels_can_be_renamed_chosen_or_dropped():
    assert sorted(texts(draw(ring("abc"), labels={"a": "Awe"}))) == ["Awe", "b", "c"]
    assert texts(draw(ring("abc"), labels=["b"])) == ["b"]
    assert texts(draw(ring("abc"), labels=False)) == []


def test_the_users_axes_are_used_and_otherwise_pyplots():
    from matplotlib import pyplot

    ax = figure((3, 3)).subplots()
    assert cg.plot_network(network_of("ab", [(0, 1, -0.3)]), ax) is ax
    assert list(ax.figure.get_size_inches()) == [3, 3]
    pyplot.switch_backend("agg")
    assert cg.plot_network(ring("abc")) is pyplot.gca()
    pyplot.close()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["x"]}, "3 variables"),
        ({"groups": "xyz"}, "3 variables"),
        ({"groups": {"A": "x"}}, "none of the variables"),
        ({"layout": "spring"}, "two numbers"),
        ({"layout": {"a": (0, 0), "b": (1, np.nan)}}, "'b', 'c'"),
        ({"labels": ["z"]}, "'z'"),
        ({"labels": "a"}, "list of names"),
        ({"min_weight": -1}, "min_weight"),
        ({"max_weight": 0}, "max_weight"),
        ({"ax": "left"}, "1 Matplotlib axes"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.plot_network(ring("abc"), **{"ax": figure()} | options)


def test_a_notebook_shows_the_strongest_edges_as_text():
    page = ring(AWKWARD_NAMES, method="<m>", advice=["<i>Careful</i>"])._repr_html_()
    assert "6 variables, 6 edges, &lt;m&gt;" in page
    assert page.index("<td>0.5</td>") < page.index("<td>-0.417</td>")
    assert not any(tag in page for tag in ("<script", "<img", "<i>"))
    assert "0 edges" in network_of("ab", [])._repr_html_()
