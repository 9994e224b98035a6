"""What BroadcastTo and Expand share: one tiler on Ascend950."""
