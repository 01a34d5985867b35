"""Whether a network holds a whole model, and of which sort."""

from condgraph.core import gaussian
from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.runtime.memory import require_memory
from condgraph.simulate.networks import FAMILIES


def is_gaussian(network: Network) -> bool:
    return network.info.get("family") not in FAMILIES


def require_model(network: Network) -> None:
    if not isinstance(network, Network):
        raise InputError(
            f"Expected a Network, but got {type(network).__name__}. Give the result of "
            "learn_network or read_network, or an estimator's network_."
        )
    if is_gaussian(network):
        gaussian.require_model(network)
        require_memory(len(network.names))


def require_gaussian(network: Network, alternative: str) -> None:
    require_model(network)
    if not is_gaussian(network):
        raise InputError(
            f"This needs a Gaussian network, and the family is {network.info['family']!r}. "
            f"Use {alternative}."
        )
