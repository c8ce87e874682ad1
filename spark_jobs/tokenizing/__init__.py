"""What `encode` tells later stages about its tokenizer."""
