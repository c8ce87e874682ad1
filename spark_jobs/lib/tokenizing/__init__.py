"""What the jobs that train, audit and use tokenizers share."""
