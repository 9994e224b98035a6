"""What ConcatD, Concat, ConcatV2 and Pack share: one tiler on Ascend950."""
