"""Tiling algorithms that many operators share. An engine knows no operator by name."""
