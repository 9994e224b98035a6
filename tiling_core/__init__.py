"""Tilings for Ascend NPU kernels, byte for byte as CANN computes them, with no toolkit.

Only the names in `__all__` are public.
"""

from tiling_core.flows.api import profile, sweep
from tiling_core.inspect.api import decode, diagnose, explain
from tiling_core.model.catalog import CANN_VERSION
from tiling_core.model.errors import TilingError
from tiling_core.request.api import TilingResult, tile

__all__ = [
    "CANN_VERSION",
    "TilingError",
    "TilingResult",
    "decode",
    "diagnose",
    "explain",
    "profile",
    "sweep",
    "tile",
]
