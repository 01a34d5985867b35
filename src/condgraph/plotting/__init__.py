"""Pictures of networks and of what is known about them. Start with `plot_network`.

Names load on first use, so that a layout needs no Matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
