"""Arrays in, arrays out: constrained least squares and the PARAFAC engine."""
