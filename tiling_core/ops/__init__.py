"""One module or package for each operator, or family of operators; see `registry`."""
