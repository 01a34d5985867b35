from condgraph.data.rows import Term as Term  # forwarding
from condgraph.data.rows import covariate_names as covariate_names  # forwarding
from condgraph.data.rows import design_matrix as design_matrix  # forwarding
from condgraph.data.rows import read_terms as read_terms  # forwarding
from condgraph.data.rows import read_terms_like as read_terms_like  # forwarding
