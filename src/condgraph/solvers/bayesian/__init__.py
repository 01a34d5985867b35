"""Bayesian model averaging over Gaussian graphs."""
