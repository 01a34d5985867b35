"""Choose between exact and Gibbs sampling."""

import math
from typing import TypedDict

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.simulate.chains import N_CHAINS, gibbs_rows
from condgraph.simulate.enumeration import exact_rows
from condgraph.simulate.limits import whole_number
from condgraph.simulate.pairwise import Pairwise
from condgraph.simulate.seeds import Seed, Step, generator

_FEW_STATES, _MOST_STATES = 2**20, 2**24


class Sampling(TypedDict, total=False):
    """The options of every sampler that is not Gaussian. `sample` describes them."""

    exact: bool | None
    burn_in: int
    thinning: int | None
    n_chains: int


def draw(
    model: Pairwise,
    n_rows: int,
    random_state: Seed,
    *,
    exact: bool | None = None,
    burn_in: int = 100,
    thinning: int | None = None,
    n_chains: int = N_CHAINS,
) -> Floats:
    """Rows of numbers, with each level given by its position."""
    n_rows, rng = whole_number(n_rows, "n_rows"), generator(random_state, Step.ROWS)
    burn_in, n_chains = whole_number(burn_in, "burn_in", 0), whole_number(n_chains, "n_chains")
    thinning = None if thinning is None else whole_number(thinning, "thinning")
    n_states = math.prod(model.sizes.tolist())
    if exact and n_states > _MOST_STATES:
        raise InputError(
            f"exact lists every state, and this model has more than {_MOST_STATES:,}. Drop exact "
            "to use Gibbs sampling."
        )
    if exact or (exact is None and n_states <= _FEW_STATES):
        return exact_rows(model, n_rows, rng)
    return gibbs_rows(model, n_rows, rng, burn_in, thinning, n_chains)
