"""What a kernel receives: structs and tiling keys."""
