# mypy: ignore-errors
from dataclasses import replace

from condgraph.covariance.adjustments import LogRatios


def centred_log_ratio(dataset):  # forwarding
    return replace(dataset, values=LogRatios.fit(dataset)(dataset.values))
