"""What the floating-point matrix products share on every chip."""
