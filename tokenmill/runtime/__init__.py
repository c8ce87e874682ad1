"""Planning and running stages, and the kinds of job."""
