from condgraph.selection.resampling import RIC as RIC  # forwarding
