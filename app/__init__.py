"""The service and the command line. Both validate input and call `tiling_core`."""

from importlib.metadata import version

__all__: list[str] = []


def service_version() -> str:
    return version("ascend-tiling")
