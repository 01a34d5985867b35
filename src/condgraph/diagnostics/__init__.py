"""How close an estimate is to a known truth, and what the theory promises about that."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
