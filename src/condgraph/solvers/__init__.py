"""Optimisation on bare arrays. Solvers report what happened and never warn."""
