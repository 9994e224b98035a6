"""The service and the command line. Both validate input and call `tiling_core`."""

__all__: list[str] = []

ENV_PREFIX = "ASCEND_TILING_"


def service_version() -> str:
    # Imported here, as it would slow every command's start.
    from importlib.metadata import version

    return version("ascend-tiling")
