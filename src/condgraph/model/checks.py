"""Whether a network holds a whole model, and of which sort."""

from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.runtime.memory import require_memory
from condgraph.simulate.networks import FAMILIES


def is_gaussian(network: Network) -> bool:
    """Whether the model is Gaussian. A Gaussian network that is not a model is refused."""
    if not isinstance(network, Network):
        raise InputError(
            f"Expected a Network, but got {type(network).__name__}. Give the result of "
            "learn_network or read_network, or an estimator's network_."
        )
    if network.info.get("family") in FAMILIES:
        return False
    if not {"mean", "residual_sd"} <= network.node_parameters.keys():
        raise InputError(
            "This network is only a graph, as after separate regressions: it has no mean and "
            "residual_sd. Fit a Gaussian model on it with refit_network(data, network)."
        )
    require_memory(len(network.names))
    return True


def require_gaussian(network: Network, alternative: str) -> None:
    if not is_gaussian(network):
        raise InputError(
            f"This needs a Gaussian network, and the family is {network.info['family']!r}. "
            f"Use {alternative}."
        )
