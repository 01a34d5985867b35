from condgraph.selection.resampling import StARS as StARS  # forwarding
