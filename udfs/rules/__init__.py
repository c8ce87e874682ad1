"""The signals behind the rule sets, and the verdicts drawn from them."""
