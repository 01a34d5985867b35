"""Which picture of a result to draw, by its name, for `write_network` and `condgraph export`."""

from typing import Any

import pandas as pd

from condgraph import plotting
from condgraph.core.errors import InputError, one_of, quoted
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet, set_in
from condgraph.core.wording import printable
from condgraph.inference.comparison import Comparison
from condgraph.plotting.scene import as_groups

PLOTS = (
    *("network", "heatmap", "intervals", "centralities", "selection"),
    *("stability", "edge-differences", "centrality-differences"),
)
# Of the options of `plot_network` and these others, the ones that each chart takes.
CHART_OPTIONS = {
    "heatmap": ("groups", "max_weight"),
    "intervals": ("top",),
    "centralities": ("groups", "measures", "top"),
    "selection": (),
    "stability": ("measures",),
    "edge-differences": ("top",),
    "centrality-differences": ("measures", "top"),
}


def draw(
    result: Any, figure: Any, *, plot: str = "network", wordings: Any = None, **options: Any
) -> None:
    """Put one of `PLOTS` on an empty Matplotlib figure, with any key of wordings beside it."""
    plot, is_compared = one_of(PLOTS, plot, "plot"), isinstance(result, Comparison)
    if plot == "network":
        if unused := sorted(options.keys() & {"measures", *["top"] * (not is_compared)}):
            raise InputError(
                f"Only a chart can use {quoted(unused)}. Choose one with plot (--plot)."
            )
        (plotting.plot_comparison if is_compared else plotting.plot_network)(
            result, figure, **options
        )
    else:
        if is_compared and plot != "centralities":
            raise InputError(f"A comparison has no {plot} plot. Draw its network or centralities.")
        if isinstance(result, NetworkSet) and plot != "centralities":
            raise InputError(
                f"The {plot} plot draws one network. Name one with --network: {quoted(result)}."
            )
        title = options.pop("title", None)
        if unused := [name for name in options if name not in CHART_OPTIONS[plot]]:
            raise InputError(f"The {plot} plot has no use for {quoted(unused)}. Drop that.")
        _chart(result, figure, plot, **options)
        if title:
            figure.suptitle(printable(title), parse_math=False)
    if wordings is not None:
        _add_wordings(figure, pd.Index(result.names), wordings, options.get("groups"))


def _chart(result: Any, figure: Any, plot: str, measures: Any = None, **options: Any) -> None:
    measures = [measures] if isinstance(measures, str) else measures
    if plot == "centralities":
        groups = options.get("groups")
        networks = result.networks if isinstance(result, Comparison) else set_in(result)
        networks = networks or {"": result}
        tables = {name: _nodes(network, groups) for name, network in networks.items()}
        if measures and any(network.directed for network in networks.values()):
            # A name such as strength stands for both of its directions too.
            columns = dict.fromkeys(name for table in tables.values() for name in table)
            own = ([x for x in (f"in_{m}", f"out_{m}", m) if x in columns] or [m] for m in measures)
            measures = [name for names in own for name in names]
        plotting.plot_centralities(tables, figure, columns=measures, **options)
    elif plot == "stability":
        plotting.plot_stability(result, figure, measures=measures)
    elif plot.endswith("differences"):
        usual = "out_strength" if result.directed else "strength"
        measure, *more = measures or ["edge_weight" if plot == "edge-differences" else usual]
        if more:
            raise InputError("A plot of differences shows one measure. Draw each on its own.")
        plotting.plot_differences(result, figure, measure=measure, **options)
    else:
        getattr(plotting, f"plot_{plot}")(result, figure, **options)


def _nodes(network: Network, groups: Any) -> pd.DataFrame:
    """The centralities, and the bridges among these groups. Variables in none form one more."""
    from condgraph.inference.centrality import Centralities
    from condgraph.inference.directed import DirectedCentralities

    names = pd.Index(network.names)
    if network.directed:
        return DirectedCentralities.named(len(names), None).table(network)
    communities = None if groups is None else pd.Series(as_groups(groups, names).codes)
    table = Centralities.of(len(names), None, communities).table(network)
    # Attached bridge measures may be those of other communities.
    return table.assign(**{k: v for k, v in network.node_statistics.items() if k not in table})


def _add_wordings(figure: Any, names: pd.Index, wordings: Any, groups: Any) -> None:
    """Of a codebook, only the entries of these variables."""
    from condgraph.plotting.wordings import as_wordings

    texts = as_wordings(wordings).reindex(names)
    if texts.isna().all():
        raise InputError(
            f"wordings has none of the variables, such as {quoted(names, 3)}. Check the names."
        )
    plotting.add_wordings(figure, texts, groups=groups)
