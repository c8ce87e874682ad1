"""What `clean` needs of Spark and the workspace to keep masked values out of later tables."""
