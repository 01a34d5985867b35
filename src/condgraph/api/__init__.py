"""The front door: plain functions from a table to a result."""
