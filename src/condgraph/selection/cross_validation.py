from condgraph.selection.resampling import CrossValidation as CrossValidation  # forwarding
