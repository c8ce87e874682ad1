"""Models that give a document a score."""
