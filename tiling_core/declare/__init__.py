"""What an operator's author uses. Tiling, explaining, decoding and the docs derive from it."""
