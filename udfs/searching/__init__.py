"""Small language models that stand in for a large one when mixtures are compared."""
