"""Linear algebra: dense, sparse, and on the factor of a matrix too large to form."""
