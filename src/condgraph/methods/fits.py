from condgraph.methods.gaussian import Fit as Fit  # forwarding  # noqa
from condgraph.methods.gaussian import ModelFit as ModelFit  # forwarding  # noqa
from condgraph.methods.gaussian import NodewiseFit as NodewiseFit  # forwarding  # noqa
