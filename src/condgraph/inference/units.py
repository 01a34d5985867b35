from dataclasses import replace  # forwarding  # noqa
from functools import partial  # forwarding
import numpy as np  # forwarding


class Units:  # forwarding
    @staticmethod
    def of(n_rows, clusters, block_length):  # type: ignore  # forwarding
        return partial(replace, subjects=clusters, block_length=block_length)


def one_row_per_case(dataset):  # type: ignore  # forwarding
    return dataset, np.arange(len(dataset.values))
