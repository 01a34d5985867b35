"""Real tables that come with scikit-learn, so that an example needs no download."""

import pandas as pd

from condgraph.core.errors import InputError

EXAMPLES = ("breast-cancer", "wine", "diabetes", "iris")


def load_example(name: str = "breast-cancer") -> pd.DataFrame:
    """One of "breast-cancer", "wine", "diabetes" and "iris", without its class or response.

    scikit-learn's documentation credits the source of each.

    >>> load_example("wine").shape
    (178, 13)
    """
    from sklearn import datasets

    key = name.lower().replace("_", "-")
    if key not in EXAMPLES:
        raise InputError(f"There is no example {name!r}. Choose one of {', '.join(EXAMPLES)}.")
    table: pd.DataFrame = getattr(datasets, f"load_{key.replace('-', '_')}")(as_frame=True).data
    return table
