"""What the default does to a table that is not as the textbook assumes."""
