"""Starting Spark or submitting to it, and turning Python functions into its UDFs."""
