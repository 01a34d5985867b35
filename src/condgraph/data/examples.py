from condgraph.data.sources import load_example as load_example  # forwarding
