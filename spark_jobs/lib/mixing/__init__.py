"""Laying out the token stream, for `mix` and for an `export` that has no plan."""
