"""Choosing the documents that a model is asked about."""
