"""The bootstrap of a whole procedure, selection included."""

from collections import Counter
from functools import partial

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.network import Network
from condgraph.inference.centrality import Centralities
from condgraph.inference.draws import Resampler, advice_on_draws, edges_of, weights_at
from condgraph.inference.intervals import Bootstrap, edge_table
from condgraph.inference.tails import Tails
from condgraph.inference.units import Units

_MOST_TRACKED = 1000  # pairs whose every draw is kept, for tests of differences
_FEW_UNITS = 20


def bootstrap(
    resampler: Resampler,
    network: Network,
    units: Units,
    centralities: Centralities,
    n_resamples: int,
    replace: bool | None,
) -> Bootstrap:
    """`network` is the fit to the whole table."""
    cross_validated = network.info.get("selection", {}).get("selector") == "cross-validation"
    # The default method would learn from the chance edges of repeated rows that edges are common.
    learns_prior = "expected_false_edges" in network.info and len(units) >= _FEW_UNITS
    repeats = not (cross_validated or learns_prior) if replace is None else bool(replace)
    tracked, tails, tally = _tracked(network), Tails(n_resamples), Counter[str]()
    draw, measure = partial(_draw, units, repeats), partial(_measure, centralities)
    edge_draws, node_draws = [], []
    for _, (edges, nodes) in resampler.run(draw, measure, n_resamples, "Bootstrapping", tally):
        tails.add(*edges)
        edge_draws.append(weights_at(tracked, *edges))
        node_draws.append(nodes)

    table = edge_table(network, *tails.summary())
    account = {
        "n_resamples": n_resamples,
        "units": units.name,
        "n_units": len(units),
        "replace": repeats,
        "random_state": int(resampler.random_state),
        **tally,
    }
    advice = [*network.info.get("advice", ()), *advice_on_draws(tally)]
    if cross_validated:
        advice.append(
            "Repeated rows leak across the folds of cross-validation, which then keeps too many "
            + ("edges. Use replace=False." if repeats else "edges. So random halves were drawn.")
        )
    if len(units) < _FEW_UNITS:
        advice.append(f"With only {len(units)} {units.name}, the intervals are too narrow.")
    network = network.with_statistics(edges=table).with_info(bootstrap=account, advice=advice)
    by_measure = dict(zip(centralities.measures, np.stack(node_draws, axis=1), strict=True))
    return Bootstrap(
        network, table, tracked, np.array(edge_draws), centralities.table(network), by_measure
    )


def _tracked(network: Network) -> Integers:
    """Every pair if they are few, and otherwise the strongest edges."""
    size = len(network.names)
    if size * (size - 1) // 2 <= _MOST_TRACKED:
        return np.flatnonzero(~np.tri(size, dtype=bool))
    codes, weights = edges_of(network)
    return np.sort(codes[np.argsort(-np.abs(weights), kind="stable")[:_MOST_TRACKED]])


def _draw(units: Units, replace: bool, _: int, rng: np.random.Generator) -> list[Integers]:
    # Estimates from halves vary about the whole table's as much as those from bootstrap draws.
    return [units.with_replacement(rng) if replace else units.subset(0.5, rng)]


def _measure(
    centralities: Centralities, network: Network
) -> tuple[tuple[Integers, Floats], Floats]:
    return edges_of(network), centralities(network)
