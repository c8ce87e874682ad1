"""Training tokenizers, measuring them, and turning text and chats into token ids."""
