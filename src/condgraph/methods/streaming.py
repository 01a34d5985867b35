"""A `Sample` from a file that is too tall to hold in memory."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from condgraph.core.dataset import Dataset
from condgraph.covariance import Treatment
from condgraph.covariance.advice import advice_on
from condgraph.covariance.tall import first_pass, streamed_covariance
from condgraph.data import stream
from condgraph.data.kinds import column_kinds
from condgraph.methods.sample import Sample, independence_of


@dataclass(frozen=True, eq=False, kw_only=True)
class StreamedSample(Sample):
    """Like a given matrix, it has no rows to resample. `head` is the file's first block."""

    head: Dataset
    n_rows: int

    @cached_property
    def info(self) -> dict[str, Any]:
        gaps = self.covariance.gaps  # the head cannot count them
        advice = advice_on(replace(self.covariance, gaps=""), self.head, self.independence == 1)
        described = self.describe(self.head) | {"n_rows": self.n_rows}
        return described | {"advice": [*advice, gaps] if gaps else advice}


def streamed_sample(
    path: Any, treatment: Treatment, n_samples: float | None = None, **reading: Any
) -> Sample:
    """`reading` chooses the columns. Their kinds are judged on rows from the whole file."""
    blocks = partial(stream, path, kinds="continuous", **reading)
    sums, head, rows = first_pass(blocks())
    head = replace(head, kinds=column_kinds(rows))
    covariance = streamed_covariance(sums, replace(head, values=rows), blocks, treatment)
    independence = independence_of(sums.n_rows, n_samples)
    return StreamedSample(covariance, None, treatment, independence, head=head, n_rows=sums.n_rows)
