from condgraph.inference.centrality import communities_of as communities_of  # forwarding
