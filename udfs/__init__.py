"""What runs on executors. Only `wrappers` knows of Spark; the rest runs, and is tested, without it."""
