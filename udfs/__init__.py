"""What runs on executors. It imports no Spark, so it also runs, and is tested, without it."""
