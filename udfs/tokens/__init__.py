"""From text to token ids, and from token ids to files."""
