"""From a `Recipe` and a table to a network: the one route that every entry point takes."""
