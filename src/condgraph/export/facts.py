from condgraph.export.description import facts as facts  # forwarding
