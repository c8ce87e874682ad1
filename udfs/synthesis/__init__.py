"""Judging what a model wrote, and drawing the pages that it reads."""
