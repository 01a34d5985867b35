"""The selectors that fit other versions of the table: folds, subsamples and shuffles.

`core.units` draws those, so each selector respects subjects, time, groups and weights alike.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import methodcaller
from typing import Any, Protocol, runtime_checkable

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, number_at_least, whole_number
from condgraph.core.protocols import AnyMethod, Choice
from condgraph.core.units import Units
from condgraph.runtime.parallel import parallel_map
from condgraph.selection.search import SMALLEST_SHARE, descending, fit_from, measure_path

_CV_RATIO, _STARS_RATIO = 0.65, 0.8  # between the penalties of the coarse grids
_TALL = 50  # rows per variable
_COSTLY_FROM = 100  # variables, among which dense fits are slow
_QUARTERS = np.array([-3, -2, -1, 1, 2, 3]) / 4  # steps of the grid, around its best point
_BATCH = 3  # penalties that each subsample is fitted at in one go
_REFINED = 7  # points between the last stable penalty and the first unstable one
_FEW_ROWS, _FEW_VARIABLES = 30, 20
Split = tuple[Integers, Integers]  # the rows to fit, and those to score


@runtime_checkable
class Splitter(Protocol):
    """What is needed of scikit-learn's cross-validators, such as `TimeSeriesSplit`."""

    def get_n_splits(self) -> int: ...

    def split(self, X: Any, *, groups: Any) -> Iterable[tuple[Integers, Integers]]: ...


@dataclass(frozen=True)
class CrossValidation:
    """Choose the penalty that best predicts held-out rows.

    The graphical lasso is scored by likelihood, and nodewise methods by squared error.
    This is tuned for prediction, and keeps many false edges: use `EBIC` to find the graph. The
    grid is extended until the best point is inside it, and then refined around that point.

    Parameters
    ----------
    folds : int or scikit-learn splitter, default 5
        Each holds whole subjects, or else a stretch of time, if the data have those. A splitter,
        such as `TimeSeriesSplit`, gets the rows in time order, and any subjects as its `groups`.
    shuffle : bool, default True
        If False, each fold is a block of successive rows, as a time series needs.
    random_state : int, default 0
    n_jobs : int, optional
        Folds to fit at once. The result does not depend on it.

    References
    ----------
    Roberts et al. (2017). Cross-validation strategies for data with temporal, spatial,
    hierarchical, or phylogenetic structure. Ecography 40, 913-929.
    """

    folds: int | Splitter = 5
    shuffle: bool = True
    random_state: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.folds, Splitter) or isinstance(self.folds, type):
            whole_number(2, self.folds, "folds")
        whole_number(0, self.random_state, "random_state")

    def choose(self, method: AnyMethod) -> Choice:
        """The fit to all the rows at the penalty with the best held-out score."""
        units = _units_of(method, "Cross-validation")
        n_rows, size = units.dataset.values.shape
        folds, record = self._splits(units)
        n_held_out = sum(len(test) for _, test in folds)
        scores: dict[float, float] = {}

        def evaluate(alphas: list[float]) -> float:
            """Score these penalties, and return the best one so far."""
            held_out = partial(_held_out, method, units, alphas)
            activity = f"Cross-validating down to {alphas[-1]:.2g}"
            total = np.sum([*parallel_map(held_out, folds, self.n_jobs, activity=activity)], axis=0)
            scores.update(zip(alphas, (total / n_held_out).tolist(), strict=True))
            return max(sorted(scores, reverse=True), key=scores.__getitem__)

        top = method.largest_alpha
        grid = descending(top, _CV_RATIO)
        # Each round reads the rows again, but a step too far can be the slowest fit of all.
        batch = 4 if n_rows > _TALL * size else 1
        costly = batch == 1 and size >= _COSTLY_FROM and top > 0
        best = evaluate(list(islice(grid, 2 + batch)))
        while best == min(scores) and not (costly and _is_levelling(list(scores.values()))):
            if not (more := list(islice(grid, batch))):
                break
            best = evaluate(more)
        steps = _QUARTERS[:4] if costly else _QUARTERS
        if nearby := [alpha for alpha in (best * _CV_RATIO**steps).tolist() if 0 < alpha < top]:
            best = evaluate(nearby)
        while costly and best == nearby[-1] > SMALLEST_SHARE * top:
            best = evaluate(nearby := [best * _CV_RATIO**0.25])

        alphas = [alpha for alpha in sorted(scores, reverse=True) if math.isfinite(scores[alpha])]
        record = {"selector": "cross-validation", "folds": len(folds), **record}
        record |= {"alphas": alphas, "scores": [scores[alpha] for alpha in alphas]}
        return Choice(fit_from(method, best), record, [], scores[best])

    def _splits(self, units: Units) -> tuple[list[Split], dict[str, Any]]:
        """Each fold's training and held-out rows, and how they were chosen."""
        table, n_rows = units.dataset, len(units.rows)
        if isinstance(self.folds, Splitter):
            rows = (
                np.arange(n_rows) if table.time is None else np.argsort(table.time, kind="stable")
            )
            subjects = (
                table.subjects if table.original_subjects is None else table.original_subjects
            )
            try:
                splits = [
                    *self.folds.split(rows, groups=None if subjects is None else subjects[rows])
                ]
            except (ValueError, TypeError) as error:
                raise InputError(
                    f"{self.folds} cannot split these {n_rows:,} rows: {error} Change it, or give "
                    "folds as a number."
                ) from error
            name = " ".join(str(self.folds).split())
            return [(rows[train], rows[test]) for train, test in splits], {"splitter": name}
        if n_rows < max(self.folds, 6):
            raise InputError(
                f"{self.folds}-fold cross-validation needs at least {max(self.folds, 6)} rows, and "
                f"the table has {n_rows}. Use fewer folds, or EBIC."
            )
        shuffle = self.shuffle and units.name != "blocks"
        folds = units.folds(
            self.folds, np.random.default_rng(self.random_state) if shuffle else None
        )
        return [(np.delete(np.arange(n_rows), test), test) for test in folds], {"shuffle": shuffle}


def _is_levelling(scores: list[float]) -> bool:
    """Whether the parabola through the last three scores peaks within half a step of the last."""
    return scores[-1] - scores[-2] < (scores[-2] - scores[-3]) / 2


def _held_out(method: AnyMethod, units: Units, alphas: list[float], split: Split) -> Floats:
    """The held-out rows' total score at each penalty; minus infinity where there is no fit."""
    (train, test), rows = map(units.dataset.take, split), split[1]
    trained = method.on(train)
    scores = measure_path(trained, alphas, trained.scorer(test))
    weights = units.dataset.weights
    size = len(rows) if weights is None else weights[rows].sum() / weights.mean()
    return size * np.array(scores + [-np.inf] * (len(alphas) - len(scores)))


@dataclass(frozen=True)
class StARS:
    """Choose the smallest penalty down to which graphs of subsamples still agree.

    The instability is the mean over pairs of 4 f (1 - f), where f is the share of subsamples with
    that edge, as in huge. The search stops where it passes `threshold`, and refines the grid there.
    Among fewer than 20 variables, true edges alone can pass it while they enter. So the search
    then takes the last stable stretch that begins before half of the pairs are joined.

    Parameters
    ----------
    threshold : float, default 0.1
        0.1 is huge's default, and the paper's 0.05 on its half as large scale.
    n_subsamples : int, default 20
    fraction : float, optional
        Of the rows in each subsample. By default 10 sqrt(n) rows, or 80% if n is at most 144.
        Subjects, or else stretches of time, are drawn whole.
    random_state : int, default 0
    n_jobs : int, optional
        Subsamples to fit at once. The result does not depend on it.

    References
    ----------
    Liu, Roeder and Wasserman (2010). Stability approach to regularization selection (StARS) for
    high dimensional graphical models. Advances in Neural Information Processing Systems 23.
    """

    threshold: float = 0.1
    n_subsamples: int = 20
    fraction: float | None = None
    random_state: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        whole_number(2, self.n_subsamples, "n_subsamples")
        whole_number(0, self.random_state, "random_state")
        for name, share in (("threshold", self.threshold), ("fraction", self.fraction)):
            if share is not None and not 0 < number_at_least(0, share, name, "it is a share") < 1:
                raise InputError(f"{name} is {share!r}. Give a number between 0 and 1.")

    def choose(self, method: AnyMethod) -> Choice:
        """The fit to all the rows at the last stable penalty."""
        units = _units_of(method, "StARS")
        subsamples, top = self._subsamples(units), method.largest_alpha
        along = partial(_instabilities, method, units, subsamples, self.n_jobs)
        instability: dict[float, float] = {}
        unstable = None  # the first penalty after the last stable one
        for alpha, score, density in along(descending(top, _STARS_RATIO), _BATCH):
            instability[alpha] = score
            if score > self.threshold:
                unstable = unstable or alpha
            elif density <= 0.5:  # nearly complete graphs are stable whatever the data
                unstable = None
            if unstable is not None and (density > 0.5 or method.n_variables >= _FEW_VARIABLES):
                break
        end = min(instability) if unstable is None else unstable
        if end < top and (unstable is not None or density == 1):
            between = np.geomspace(end / _STARS_RATIO, end, _REFINED + 2)[1:-1].tolist()
            for alpha, score, _ in along(between, _REFINED):
                instability[alpha] = score
                if score > self.threshold:
                    unstable = alpha
                    break
        alphas = sorted((a for a, s in instability.items() if a >= end and s <= 1), reverse=True)
        best = min((alpha for alpha in alphas if alpha > (unstable or -1)), default=top)
        record = {
            "selector": "StARS",
            "threshold": float(self.threshold),
            "n_subsamples": len(subsamples),
            "subsample_rows": len(subsamples[0]),
            "alphas": alphas,
            "scores": [instability[alpha] for alpha in alphas],
        }
        point, advice = fit_from(method, best), []
        if len(units.rows) < _FEW_ROWS:
            advice.append(
                f"StARS is unreliable with only {len(units.rows)} rows: its subsamples overlap "
                "so much that false edges look stable. Prefer the default method, or RIC."
            )
        if point.n_edges <= 1 and method.n_variables < _FEW_VARIABLES:
            advice.append(
                "StARS stopped at once: among so few pairs, even true edges pass its threshold as "
                "they enter. Prefer the default method, or EBIC."
            )
        return Choice(point, record, advice)

    def _subsamples(self, units: Units) -> list[Integers]:
        n_rows = len(units.rows)
        fraction = self.fraction or (10 / math.sqrt(n_rows) if n_rows > 144 else 0.8)
        if (size := int(fraction * n_rows)) < 3:
            raise InputError(
                f"StARS would draw only {size} of the {n_rows} rows, and needs 3. Use more rows, a "
                "larger fraction, or EBIC."
            )
        # Rounded down, because subsamples that held every unit would always agree.
        share = int(fraction * len(units.at_least(2, "StARS"))) / len(units)
        rng = np.random.default_rng(self.random_state)
        return [units.subsample(share, rng) for _ in range(self.n_subsamples)]


def _instabilities(
    method: AnyMethod,
    units: Units,
    subsamples: list[Integers],
    n_jobs: int | None,
    grid: Iterable[float],
    batch: int,
) -> Iterator[tuple[float, float, float]]:
    """Each penalty, its instability and the share of pairs that it joins, up to a complete graph.

    A penalty at which some subsample has no fit is infinitely unstable, and ends the path too.
    """
    n_pairs, grid = max(math.comb(method.n_variables, 2), 1), iter(grid)
    while alphas := list(islice(grid, batch)):
        edges = partial(_edges, method, units, alphas)
        activity = f"Subsampling down to {alphas[-1]:.2g}"
        found = list(parallel_map(edges, subsamples, n_jobs, activity=activity))
        for index, alpha in enumerate(alphas):
            if any(len(graphs) <= index for graphs in found):
                yield alpha, math.inf, 1.0
                return
            pairs = np.concatenate([graphs[index] for graphs in found])
            share = np.unique(pairs, return_counts=True)[1] / len(found)
            yield alpha, float(4 * share @ (1 - share)) / n_pairs, share.sum() / n_pairs
            if share.sum() == n_pairs:
                return


def _edges(method: AnyMethod, units: Units, alphas: list[float], rows: Integers) -> list[Integers]:
    return measure_path(method.on(units.dataset.take(rows)), alphas, methodcaller("pairs"))


@dataclass(frozen=True)
class RIC:
    """Choose the penalty that just empties the graph once the columns are made independent.

    Each column is shuffled on its own, so whatever dependence remains is noise. Subjects, or else
    stretches of time, move whole, and values stay in their group. This generalises huge's rotation
    information criterion.

    Parameters
    ----------
    n_shuffles : int, default 20
    quantile : float, default 0.5
        Of the shuffles' penalties. It is also the chance of an empty graph on pure noise.
        huge takes the smallest, which is 0.
    random_state : int, default 0
    n_jobs : int, optional
        Shuffles to try at once. The result does not depend on it.

    References
    ----------
    Zhao, Liu, Roeder, Lafferty and Wasserman (2012). The huge package for high-dimensional
    undirected graph estimation in R. Journal of Machine Learning Research 13, 1059-1062.
    """

    n_shuffles: int = 20
    quantile: float = 0.5
    random_state: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        whole_number(1, self.n_shuffles, "n_shuffles")
        whole_number(0, self.random_state, "random_state")
        if number_at_least(0, self.quantile, "quantile", "the default is 0.5") > 1:
            raise InputError(f"quantile is {self.quantile!r}. Give a number from 0 to 1.")

    def choose(self, method: AnyMethod) -> Choice:
        """The fit at the quantile of the penalties that empty the shuffles' graphs."""
        null_alpha = partial(_null_alpha, method, _units_of(method, "RIC").at_least(2, "RIC"))
        seeds = np.random.SeedSequence(self.random_state).spawn(self.n_shuffles)
        found = parallel_map(null_alpha, seeds, self.n_jobs, activity="Shuffling the columns")
        alphas = sorted(found, reverse=True)
        record = {"selector": "RIC", "quantile": float(self.quantile), "alphas": alphas}
        return Choice(fit_from(method, float(np.quantile(alphas, self.quantile))), record, [])


def _null_alpha(method: AnyMethod, units: Units, seed: np.random.SeedSequence) -> float:
    return method.on(units.shuffle(np.random.default_rng(seed), method.independence)).largest_alpha


def _units_of(method: AnyMethod, selector: str) -> Units:
    if method.dataset is None:
        raise InputError(
            f"{selector} needs the rows, and only a covariance matrix was given. Use EBIC, or "
            "give the table."
        )
    return Units.of(method.dataset)
