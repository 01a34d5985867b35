from condgraph.methods.sample import streamed_sample as streamed_sample  # forwarding
