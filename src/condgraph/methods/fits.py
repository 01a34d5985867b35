from condgraph.methods.gaussian import Fit as Fit  # forwarding
from condgraph.methods.gaussian import ModelFit as ModelFit  # forwarding
from condgraph.methods.gaussian import NodewiseFit as NodewiseFit  # forwarding
