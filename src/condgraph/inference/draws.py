"""Repeating a procedure on random draws of rows, some of which cannot be fitted."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, InputError, whole_number
from condgraph.core.network import Network
from condgraph.core.protocols import Procedure
from condgraph.core.report import Report
from condgraph.runtime.memory import needed_bytes
from condgraph.runtime.parallel import parallel_map

Result = TypeVar("Result")
Draw: TypeAlias = Callable[[int, np.random.Generator], Sequence[Dataset]]
"""From a resample's number and its random stream to the table of each network that it needs."""

_ATTEMPTS = 10
_FIRST_ATTEMPTS = 100  # if the first resample fails this often, the job is hopeless
_EVENTS = {
    "redrawn": "could not be fitted and were replaced",
    "constant_column": "had a constant column, whose edges count as absent",
    "lost_level": "lacked a rare level, and were fitted without it",
    "ridge": "had no maximum of the likelihood, and were fitted with a small ridge",
}


class Resampler:
    """Fits draws of a table. Each has its own random stream, so `n_jobs` changes no result.

    `tally` counts the awkward draws.
    """

    def __init__(
        self, procedure: Procedure, dataset: Dataset, n_jobs: int | None, seed: int
    ) -> None:
        self._procedure, self._n_jobs = procedure, n_jobs
        self._seed = whole_number(0, seed, "random_state")
        self._levels, self._n_constant = _levels(dataset), _constant(dataset.values)
        self._bytes = needed_bytes(len(dataset.names)) + 4 * dataset.values.nbytes
        self.tally = Counter(dict.fromkeys(("failed", *_EVENTS), 0))

    def run(
        self, draw: Draw, measure: Callable[..., Result], count: int, activity: str
    ) -> Iterator[tuple[int, Result]]:
        """Each fitted resample's number, and `measure` of its networks."""
        one, size = partial(self._one, draw, measure), self._bytes
        results = parallel_map(
            one, range(count), self._n_jobs, activity=activity, all_cores=True, process_bytes=size
        )
        for index, (result, events) in enumerate(results):
            self.tally.update(events)
            if result is not None:
                yield index, result

    def _one(self, draw: Draw, measure: Callable[..., Any], index: int) -> tuple[Any, list[str]]:
        rng = np.random.default_rng([self._seed, index])
        for attempt in range(_ATTEMPTS if index else _FIRST_ATTEMPTS):
            parts = draw(index, rng)
            try:
                networks = [self._procedure(part) for part in parts]
            except (InputError, ConvergenceError, np.linalg.LinAlgError) as error:
                reason = error
                continue
            events = {event for one in networks for event in _events(one.report, self._levels)}
            if any(_constant(part.values) > self._n_constant for part in parts):
                events.add("constant_column")
            return measure(*networks), [*events, *["redrawn"] * attempt]
        if index:
            return None, ["failed", *["redrawn"] * (_ATTEMPTS - 1)]
        raise InputError(
            f"None of {_FIRST_ATTEMPTS} resamples could be fitted. Each has fewer distinct rows "
            f"than the table, and the last one failed thus. {reason}"
        ) from reason

    def advice(self) -> list[str]:
        """What was done about awkward draws, if anything."""
        notes = [f"{self.tally[key]:,} {what}" for key, what in _EVENTS.items() if self.tally[key]]
        advice = [f"Of the random draws, {'; '.join(notes)}."] if notes else []
        if failed := self.tally["failed"]:
            advice.append(
                f"{failed:,} resamples failed in each of {_ATTEMPTS} draws and were left out, so "
                "the rest are not typical. Use a larger penalty, or let it be selected."
            )
        return advice


def edges_of(network: Network) -> tuple[Integers, Floats]:
    """Each edge's code, source x p + target, in increasing order, and its weight."""
    sources, targets, weights = network.edge_arrays()
    return sources.astype(np.intp) * len(network.names) + targets, weights


def ends_of(codes: Integers, names: tuple[str, ...]) -> dict[str, Any]:
    """The `source` and `target` columns for these codes."""
    labels = np.array(names, object)
    return {"source": labels[codes // len(names)], "target": labels[codes % len(names)]}


def weights_at(wanted: Integers, codes: Integers, weights: Floats) -> Floats:
    """The weights of these pairs, which are 0 where there is no edge."""
    if not len(codes):
        return np.zeros(len(wanted))
    places = np.minimum(codes.searchsorted(wanted), len(codes) - 1)
    return np.where(codes[places] == wanted, weights[places], 0.0)


def _events(report: Report, levels: dict[str, int]) -> Iterator[str]:
    if "ridge" in report.certificate:
        yield "ridge"
    if any(1 < len(seen) < levels.get(name, 0) for name, seen in report.levels.items()):
        yield "lost_level"


def _levels(dataset: Dataset) -> dict[str, int]:
    columns = zip(dataset.names, dataset.kinds, dataset.values.T, strict=True)
    return {n: len(np.unique(x[~np.isnan(x)])) for n, kind, x in columns if kind == "categorical"}


def _constant(values: Floats) -> int:
    """The number of constant columns. The first rows rule out nearly all the others."""
    for rows in (32, None):
        values = values[:, ~(np.fmin.reduce(values[:rows]) < np.fmax.reduce(values[:rows]))]
        if not values.size:
            break
    return values.shape[1]
