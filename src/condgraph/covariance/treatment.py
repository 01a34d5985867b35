from condgraph.core.recipe import Correlation as Correlation  # forwarding  # noqa
from condgraph.core.recipe import Missing as Missing  # forwarding  # noqa
from condgraph.core.recipe import Treatment as Treatment  # forwarding  # noqa
