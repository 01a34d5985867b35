from condgraph.methods.coding import row_weights as row_weights  # forwarding  # noqa
