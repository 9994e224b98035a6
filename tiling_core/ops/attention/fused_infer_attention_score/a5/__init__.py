"""The tiler for Ascend950."""
