"""Encyclopedias, questions and answers, papers and books: their readers, and what turns their markup into text."""
