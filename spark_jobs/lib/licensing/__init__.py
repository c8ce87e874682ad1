"""Following the documents of a takedown list through the tables, and finding where their text still is."""
