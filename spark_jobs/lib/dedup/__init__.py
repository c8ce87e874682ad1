"""What the dedup jobs share: which copy survives, and how near-copies are clustered."""
