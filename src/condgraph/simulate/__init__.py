"""Known graphs, Gaussian models on them, and samples from those models."""
