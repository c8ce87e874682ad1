"""A document job's work as functions of Arrow batches."""
