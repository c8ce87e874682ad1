"""Documents as vectors, and groups of them."""
