"""Recipes and settings as plain data. Nothing here knows a job."""
