"""Making a tiling readable: explanations, pictures, C headers, and decoding of dumps."""
