"""Whether a document may be used: by its licence, by what its page asks, and by a takedown list."""
