"""The tiler for Ascend910B and Ascend910_93."""
