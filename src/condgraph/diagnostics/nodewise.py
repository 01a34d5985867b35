from condgraph.diagnostics.irrepresentability import MOST_LISTED as MOST_LISTED  # forwarding  # noqa
