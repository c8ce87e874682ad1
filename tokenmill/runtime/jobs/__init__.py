"""The kinds of job. Each knows how to resume its own kind of output, so that a job need not."""
