"""From token ids to files."""
