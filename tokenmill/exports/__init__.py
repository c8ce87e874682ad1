"""Reading an export: its manifest, and where each token came from."""
