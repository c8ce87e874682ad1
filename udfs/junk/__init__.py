"""Telling spam and empty pages from text that someone wrote to be read."""
