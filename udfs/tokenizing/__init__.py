"""Training tokenizers, measuring them, and the special ways of encoding: fast, for chats and for infilling."""
