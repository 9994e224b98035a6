"""Tiling every point of a range of shapes, with memory that does not grow with the points."""
