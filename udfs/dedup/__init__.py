"""Finding the documents, lines and passages that a corpus repeats."""
