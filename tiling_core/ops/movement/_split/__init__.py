"""What SplitV, Split and Unpack share: one tiler on Ascend950."""
