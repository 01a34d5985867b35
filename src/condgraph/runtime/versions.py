"""What a result was computed with."""

import platform

import numba
import numpy as np
import scipy

from condgraph import __version__

SOFTWARE = (
    f"condgraph {__version__} (Python {platform.python_version()}, NumPy {np.__version__}, "
    f"SciPy {scipy.__version__}, Numba {numba.__version__})"
)
