"""The two kinds of export, tokens and text, and what they share."""
