"""The parts of `synthesize`."""
