"""From data to a path of fits: one file for each method."""
