"""What `clean` needs to keep masked values out of later tables."""
