"""Learn which variables of a table depend on each other directly.

Start with `learn_network`. Names load on first use, so importing the package is instant.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
