"""From the onsets in single documents to the phrases that many of them share."""
