"""What the rotary embeddings share. A row is the channels of one head of one token."""
