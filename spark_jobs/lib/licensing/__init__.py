"""Finding the documents of a takedown list, in the tables and in shards that were already exported."""
