"""The parts of `probe`."""
