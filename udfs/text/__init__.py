"""Characters, words, languages and cleaning."""
