"""Calling a user's own function on each document."""
