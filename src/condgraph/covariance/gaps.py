"""The covariance of a table with gaps, by the treatment that suits it."""

from functools import cached_property

import numpy as np

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.errors import InputError, quoted
from condgraph.covariance.errors import Errors
from condgraph.covariance.likelihood import complete_moments
from condgraph.covariance.model import Covariance
from condgraph.covariance.pairwise import FEWEST_SHARED_ROWS, pairwise_correlation
from condgraph.covariance.scores import Scores
from condgraph.covariance.treatment import Treatment

_EM_UP_TO = 2500  # variables
_EM_WORK = 5e10  # multiplications in a round: some seconds
_BY_PAIRS = (
    "Each correlation used the rows in which both columns were seen. This assumes that whether a "
    "cell is missing does not depend on the values."
)
_BY_EM = (
    "Missing values were handled by expectation-maximisation (EM){}. This assumes that whether a "
    "cell is missing does not depend on its own value, given the cells that are seen."
)


class Gaps:
    """Which cells of some scores are seen, alone and in pairs."""

    def __init__(self, scores: Scores, seen: Booleans, names: tuple[str, ...]) -> None:
        self._names = names  # any further scores are covariates
        self._scores, self._seen, self._varying = scores, seen, ~scores.constant
        ones = seen.astype(np.float32)
        self._shared: Floats = ones @ ones.T
        self._rows = int(seen[self._varying].any(axis=0).sum())

    def check_pairs(self) -> None:
        """Refuse columns that are hardly seen together: the data say nothing of their edge."""
        if self._shared.min() >= FEWEST_SHARED_ROWS:
            return
        names, own = self._names, slice(len(self._names))
        rare = (self._shared < FEWEST_SHARED_ROWS) & np.outer(self._varying, self._varying)
        if not (rare := rare[own, own]).any():
            return
        sparse, other = sorted(np.argwhere(rare)[0], key=lambda j: self._shared[j, j])
        company = "" if sparse == other else f" together with {quoted([names[other]])}"
        raise InputError(
            f"{quoted([names[sparse]])} is seen{company} in only {self._shared[sparse, other]:.0f} "
            f"of {self._seen.shape[1]:,} rows, and a correlation needs {FEWEST_SHARED_ROWS}. Leave "
            "it out with exclude (--exclude), or fill in its gaps."
        )

    def calls_for_em(self, treatment: Treatment) -> bool:
        if treatment.missing != "auto":
            return treatment.missing == "em"
        work = ((len(self._seen) - self._seen.sum(axis=0, dtype=np.uint32)) ** 3.0).sum()
        by_pairs = treatment.by_ranks or treatment.correlation == "polychoric"
        return not by_pairs and len(self._seen) <= _EM_UP_TO and work <= _EM_WORK

    @cached_property
    def pairwise(self) -> Floats:
        """The correlations, each from the rows in which both columns are seen."""
        return pairwise_correlation(self._scores.values, self._seen, self._shared)

    def by_pairs(self) -> Covariance:
        noise = np.maximum(self._rows / self._shared.diagonal().astype(float) - 1, 0)
        overlap = self._overlap()
        errors = Errors(self._rows, self._mean(self._shared), self._mean(overlap), noise, overlap)
        return self._scores.covariance(self.pairwise, self._names, errors, gaps=_BY_PAIRS)

    def by_em(self) -> Covariance:
        scores, varying = self._scores, self._varying
        used = slice(None) if varying.all() else varying  # a slice copies nothing
        shared = self._shared[used][:, used]
        found = complete_moments(scores.values[used], self._seen[used], shared)
        matrix, (mean, kept) = found.covariance, np.zeros((2, len(varying)))
        mean[used], kept[used] = found.mean, found.kept
        if not varying.all():
            matrix = np.eye(len(varying))
            matrix[np.ix_(varying, varying)] = found.covariance
        # Under a sparse model the fills hold no chance dependence. So an absent edge is known as
        # well as from all the rows, and a present one less well: the efficiency lies between.
        kept = np.sqrt(np.maximum(kept, 0)) if found.penalised else kept
        overlap = self._overlap()
        overlap *= np.outer(kept, kept)
        errors = Errors(self._rows, self._mean(self._shared), self._mean(overlap))
        errors = errors if found.penalised else errors._replace(overlap=overlap)
        note = _BY_EM.format(", under a graphical lasso model" if found.penalised else "")
        spread = np.sqrt(matrix.diagonal())
        matrix /= np.outer(spread, spread)
        scores = scores._replace(mean=scores.mean + scores.sd * mean, sd=scores.sd * spread)
        return scores.covariance(matrix, self._names, errors, gaps=note)

    def _overlap(self) -> Floats:
        """Each pair's rows, over those expected if the two columns' gaps were independent."""
        own = self._shared.diagonal()
        overlap = self._shared * (self._rows / own)
        overlap /= own[:, np.newaxis]
        return np.minimum(overlap, 1, out=overlap)

    def _mean(self, by_pair: Floats) -> float:
        """Over the pairs of named columns that vary."""
        used = self._varying & (np.arange(len(by_pair)) < len(self._names))
        own, width = by_pair.diagonal()[used].sum(dtype=float), int(used.sum())
        total = by_pair.sum(axis=1, dtype=float, where=used)[used].sum()
        return float((total - own) / (width * (width - 1)) if width > 1 else own)
