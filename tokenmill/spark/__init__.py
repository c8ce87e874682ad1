"""Starting Spark: its session, jars and settings."""
