"""Finding the lines, n-grams and passages that a corpus repeats, and cutting them out."""
