from condgraph.runtime.processes import on_cluster as on_cluster  # forwarding
