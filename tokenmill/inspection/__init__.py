"""Reading what a run kept and dropped, without Spark."""
