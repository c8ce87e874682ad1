"""Rule sets as data: reading them and checking a recipe's overrides."""
