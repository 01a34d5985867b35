"""What the methods for hidden variables need of a sample: usable units, and room."""

import math
from itertools import compress

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted
from condgraph.methods.sample import Sample
from condgraph.runtime.memory import most_variables

_EXTREME_SD = 1e50  # the solver multiplies a few variances together
_MOST_VARIABLES = 10_000
_WIDER = 3  # at worst, a fit takes the memory of a graphical lasso this many times as wide


def require_room(size: int) -> None:
    """Raise an InputError unless dense matrices of this size can be factored, and kept."""
    most = min(most_variables(_WIDER * size) // _WIDER, _MOST_VARIABLES)
    if size > most:
        raise InputError(
            f"Hidden variables need many dense matrices, which here allows {most:,} variables, and "
            f"there are {size:,}. Keep the columns that vary most, or use the graphical lasso."
        )


def unit_of(sample: Sample, standardize: bool) -> Floats:
    """Each variable's standard deviation in the units that a penalty or threshold refers to."""
    covariance = sample.covariance
    if standardize:
        return np.ones(len(covariance.names))
    if (extreme := np.abs(np.log(covariance.sd)) > math.log(_EXTREME_SD)).any():
        raise InputError(
            f"The variance of {quoted(compress(covariance.names, extreme))} is too extreme for "
            "double precision. Rescale the data, or use standardize=True."
        )
    return covariance.sd
