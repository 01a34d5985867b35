"""Series from a known vector autoregression."""

import numpy as np
import pandas as pd

ITEMS = ["v0", "v1", "v2", "v3"]
KEYS = {"subjects": "person", "days": "day", "time": "beep"}
LAGS = 0.4 * np.eye(4)
LAGS[0, 1], LAGS[2, 3] = 0.3, -0.3
PRECISION = np.eye(4)
PRECISION[1, 2] = PRECISION[2, 1] = -0.4


def runs(rng, count, length, lags=LAGS, precision=PRECISION):
    """`count` stationary runs. `lags` may hold a matrix for each."""
    root = np.linalg.cholesky(np.linalg.inv(precision))
    rows = rng.normal(size=(length + 30, count, 1, len(precision))) @ root.T
    for t in range(1, len(rows)):
        rows[t] += rows[t - 1] @ lags
    return rows[30:, :, 0].swapaxes(0, 1)


def series(rng, length, **model):
    return pd.DataFrame(runs(rng, 1, length, **model)[0]).add_prefix("v")


def diary(rng, people=30, days=8, beeps=8, lags=LAGS, precision=PRECISION, answered=0.85):
    """Each day starts afresh. `lags` may hold a matrix for each person."""
    own = np.repeat(lags, days, axis=0) if np.ndim(lags) == 3 else lags
    rows = runs(rng, people * days, beeps, own, precision).reshape(people, days * beeps, -1)
    rows = rows + rng.normal(size=(people, 1, len(precision)))
    index = pd.MultiIndex.from_product([*map(range, (people, days, beeps))], names=[*KEYS.values()])
    table = pd.DataFrame(rows.reshape(len(index), -1), index).add_prefix("v").reset_index()
    return table[rng.random(len(table)) < answered].reset_index(drop=True)


def weights(networks, name="temporal"):
    return networks[name].weights.toarray()


def n_cross_lags(networks):
    return np.count_nonzero(weights(networks)) - np.count_nonzero(weights(networks).diagonal())
