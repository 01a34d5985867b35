from condgraph.covariance.adjustments import residuals as residuals  # forwarding
