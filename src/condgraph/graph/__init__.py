"""What a graph says about conditional independence, and whether a distribution agrees.

A graph is a `Network` or an undirected networkx graph, and variables go by name.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
