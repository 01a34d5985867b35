"""What a graph says about conditional independence, and whether a distribution agrees.

A graph is a `Network` or an undirected networkx graph, and variables go by name.

Work that grows exponentially raises an InputError above these limits:

- 250,000 cliques of three or more variables, 2,000 paths or separators, and 65,536 sets to try as
  cutsets. `limit` changes them.
- 12 variables for `global_statements` and `implies`, and 10 for `closure`.
- 2**22 states and 32 variables in a joint table, and 250,000 Möbius potentials.
- For a table with zeros: 65,536 separations, and 2**28 separations x states, which any graph on 14
  binary variables is within; and to factorize it, 2**25 states x maximal cliques.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
