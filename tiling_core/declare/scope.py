"""Refusing what CANN would tile and this service does not, with whether that could change."""

from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.platforms import Platform


def unbuilt(pointer: str, what: str) -> TilingError:
    """`what` names the part of the request that is outside, with its value and the limit."""
    message = f"{what}; CANN's tiler for that is open, but this service does not cover it"
    return refuse(pointer, message, code="not_covered")


def closed(pointer: str, what: str, way_out: str = "") -> TilingError:
    """`way_out` is a sentence on a nearby form that is open."""
    message = f"{what}; CANN tiles that with closed code, so this service cannot cover it"
    return refuse(pointer, f"{message}. {way_out}" if way_out else message, code="not_covered")


def check_ub_range(platform: Platform, least: int, most: int) -> None:
    if not least <= platform.ub_bytes <= most:
        what = f"ub_bytes is {platform.ub_bytes}, outside {least} to {most}"
        raise unbuilt("/platform/ub_bytes", what)


def check_core_limits(platform: Platform, *, cubes: int = 0, vectors: int = 0) -> None:
    """A limit of 0 is none."""
    if 0 < cubes < platform.aic_cores:
        raise unbuilt("/platform/aic_cores", f"aic_cores is {platform.aic_cores}, above {cubes}")
    if 0 < vectors < platform.aiv_cores:
        raise unbuilt("/platform/aiv_cores", f"aiv_cores is {platform.aiv_cores}, above {vectors}")
