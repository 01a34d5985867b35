"""Known graphs, models on them, and samples from those models."""

from condgraph.simulate.graphs import graph
from condgraph.simulate.imperfections import add_gaps, add_noise
from condgraph.simulate.parameters import precision
from condgraph.simulate.problems import Simulation, gaussian, ising, mixed, poisson, potts
from condgraph.simulate.samples import sample, sample_ising, sample_poisson, sample_potts

__all__ = [
    "Simulation",
    "add_gaps",
    "add_noise",
    "gaussian",
    "graph",
    "ising",
    "mixed",
    "poisson",
    "potts",
    "precision",
    "sample",
    "sample_ising",
    "sample_poisson",
    "sample_potts",
]
