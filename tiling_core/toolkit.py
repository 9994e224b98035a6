"""Where copies of `compat.py` on toolkit hosts find the toolkit's call."""

from tiling_core.flows.toolkit import do_op_tiling

__all__ = ["do_op_tiling"]
