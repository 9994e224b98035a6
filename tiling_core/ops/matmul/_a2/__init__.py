"""The steps that the floating-point matrix products share on A2 and A3."""
