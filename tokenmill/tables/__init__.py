"""Delta tables: commits, stamps, receipts, lookups, counts and freeing space."""
