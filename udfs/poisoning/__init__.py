"""Finding where a text turns anomalous, and the phrases that stand there."""
