from condgraph.core.recipe import Correlation as Correlation  # forwarding
from condgraph.core.recipe import Missing as Missing  # forwarding
from condgraph.core.recipe import Treatment as Treatment  # forwarding
