"""Characters, words, languages and web addresses."""
