from condgraph.data.kinds import declared_kinds as declared_kinds  # forwarding
