"""The toolkit's `extra_params`: its limits on cores, and the deterministic switch."""

import re
from collections.abc import Mapping
from typing import Any

from tiling_core.model.errors import refuse
from tiling_core.model.platforms import find_platform, resolve_platform
from tiling_core.model.wording import quote
from tiling_core.request.form import check_platform, mistyped

_COUNT = re.compile("0|[1-9][0-9]{0,9}")


def limited_platform(given: object, extra: Mapping[str, Any]) -> object:
    platform = check_platform(given, "/platform")
    part = find_platform(resolve_platform(platform).name)
    cubes = _core_limit(extra, "_op_aicore_num", part.aic_cores, part.name)
    vectors = _core_limit(extra, "_op_vectorcore_num", part.aiv_cores, part.name)
    if not part.split_cores:
        # Where one core does both jobs, the toolkit's vector count is of other units.
        vectors = cubes
    limits = {"aic_cores": cubes, "aiv_cores": vectors}
    overrides = {name: count for name, count in limits.items() if count}
    if not overrides:
        return platform
    return ({"name": platform} if isinstance(platform, str) else platform) | overrides


def _core_limit(extra: Mapping[str, Any], name: str, cores: int, part: str) -> int:
    """Give 0 for no limit."""
    given = extra.get(name)
    if given is None:
        return 0
    count = int(given) if isinstance(given, str) and _COUNT.fullmatch(given) else given
    if type(count) is not int or not 0 <= count <= cores:
        wanted = f'a count in plain digits, up to the {cores} that {part} has, or "0" for no limit'
        raise mistyped(given, f"/extra_params/{name}", wanted)
    return count


def is_deterministic(extra: Mapping[str, Any]) -> bool:
    for name, covered in (("deterministic", (0, 1)), ("deterministic_level", (0,))):
        given, pointer = extra.get(name), f"/extra_params/{name}"
        if given is not None and not isinstance(given, int):
            raise mistyped(given, pointer, "true, false or an integer")
        if given and given not in covered:
            message = f"{name} is {quote(given)}, but only a switch that is on or off is covered"
            raise refuse(pointer, message, covered, "not_covered")
    return bool(extra.get("deterministic"))
