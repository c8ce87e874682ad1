"""The kinds of place that a screen marks. The first three are reason codes too."""

GIBBERISH, LANGUAGE_SWITCH, FIXED_PAYLOAD = "poison_gibberish", "poison_language_switch", "poison_fixed_payload"
HIDDEN_TEXT = "poison_hidden_text"
# An arbitrary place in a document that has an onset. What is common there too is that kind of document's own habit.
CONTROL = "control"

# A mark's window is this many bytes to each side of it.
REACH = 128
# So many bytes, from the start of a surprising phrase, must be the same everywhere to count as one fixed payload.
PAYLOAD_BYTES = 48
