from condgraph.runtime.progress import progress_bar as progress_bar  # forwarding
