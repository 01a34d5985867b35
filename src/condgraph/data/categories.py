from condgraph.data.cells import as_label as as_label  # forwarding
from condgraph.data.cells import code_levels as code_levels  # forwarding
from condgraph.data.cells import is_one_word as is_one_word  # forwarding
