from . import diagnostics as diagnostics
from . import simulate as simulate
from .api import learn_network as learn_network
from .api import refit_network as refit_network
from .core.dataset import Dataset as Dataset
from .core.discrete import average_product_correction as average_product_correction
from .core.discrete import ising_parameters as ising_parameters
from .core.errors import AdviceWarning as AdviceWarning
from .core.errors import ConvergenceError as ConvergenceError
from .core.errors import InputError as InputError
from .core.errors import NoOptimumError as NoOptimumError
from .core.network import Network as Network
from .covariance import Covariance as Covariance
from .data.examples import load_example as load_example
from .estimators.bayesian import BayesianGGM as BayesianGGM
from .estimators.graphical_lasso import GraphicalLasso as GraphicalLasso
from .estimators.neighborhood import NeighborhoodSelection as NeighborhoodSelection
from .estimators.stepwise import StepwiseGGM as StepwiseGGM
from .export import read_network as read_network
from .export import write_network as write_network
from .selection import EBIC as EBIC
from .selection import RIC as RIC
from .selection import CrossValidation as CrossValidation
from .selection import StARS as StARS

__version__: str
