"""A client for the ascend-tiling service, and in `compat` a stand-in for the toolkit's own call.

Only the names in `__all__` are public.
"""

from tiling_client import compat
from tiling_client.client import AsyncClient, BatchAnswer, Client
from tiling_client.transport import ServiceError
from tiling_core import TilingError, TilingResult

__all__ = [
    "AsyncClient",
    "BatchAnswer",
    "Client",
    "ServiceError",
    "TilingError",
    "TilingResult",
    "compat",
]
