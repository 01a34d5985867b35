"""Known graphs, Gaussian models on them, and samples from those models."""

from condgraph.simulate.graphs import graph
from condgraph.simulate.precisions import precision
from condgraph.simulate.problems import Simulation, gaussian
from condgraph.simulate.samples import sample

__all__ = ["Simulation", "gaussian", "graph", "precision", "sample"]
