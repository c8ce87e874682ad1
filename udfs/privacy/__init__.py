"""Finding and masking personal data and secrets."""
