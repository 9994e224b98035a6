"""The tiler of the four operators that find the place of an extreme."""
