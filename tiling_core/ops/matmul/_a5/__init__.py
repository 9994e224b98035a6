"""The steps that the floating-point matrix products share on Ascend950 and Ascend350."""
