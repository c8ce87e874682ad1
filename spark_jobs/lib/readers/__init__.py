"""How `ingest` turns a list of files into tasks, and a task into rows."""
