"""Repairing and tidying a document."""
