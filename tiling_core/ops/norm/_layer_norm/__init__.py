"""What LayerNormV3 and LayerNormV4 share: the problem, and the templates of Ascend950."""
