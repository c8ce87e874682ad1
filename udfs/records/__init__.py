"""From a file's bytes to records: what every reader is built on."""
