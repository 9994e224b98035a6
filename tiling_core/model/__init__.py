"""The vocabulary: arithmetic, dtypes, formats, tensors, platforms, refusals and warnings."""
