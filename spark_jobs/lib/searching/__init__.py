"""The parts of `search_mixture`: the text for its trials, and the search itself."""
