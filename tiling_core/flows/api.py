"""The Python entry points for whole workloads. Each loads its flow when it is first called."""

from typing import Any


def sweep(**body: object) -> dict[str, Any]:
    """Tile every point of a range of shapes and summarise them, as `POST /sweep` does.

    The arguments are that route's `platforms`, `vars` and `launches`, with no limit on the points.
    """
    from tiling_core.flows.sweep.plan import read_sweep
    from tiling_core.flows.sweep.summary import summarise

    return summarise(read_sweep(body))
