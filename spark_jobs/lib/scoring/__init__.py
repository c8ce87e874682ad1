"""What the jobs that train, apply and act on scorers share."""
