"""A client for OpenAI-compatible endpoints. It runs on the driver, so limits are exact and keys go nowhere else."""
