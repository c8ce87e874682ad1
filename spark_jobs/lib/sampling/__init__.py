"""Seeded draws of documents and of their parts."""
