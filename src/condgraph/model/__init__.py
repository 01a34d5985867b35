"""Use a fitted network as a distribution: condition, fill gaps, sample, and score new rows."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
