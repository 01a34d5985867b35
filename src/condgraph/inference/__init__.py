"""Judging a network: how sure its edges are, and which nodes matter."""
