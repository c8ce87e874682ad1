"""Listing and sampling raw files."""
