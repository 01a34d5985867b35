from .queries import Moments as Moments
from .queries import condition as condition
from .queries import conditional as conditional
from .queries import fill_missing as fill_missing
from .queries import log_likelihood as log_likelihood
from .queries import pseudo_log_likelihood as pseudo_log_likelihood
from .queries import sample as sample
