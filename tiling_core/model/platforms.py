"""The parts that a tiling can be made for, and the names that people type for them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.wording import counted, listed, nearest, quote

A2, A3, A5 = "Ascend910B", "Ascend910_93", "Ascend950"
ASCEND_310P, ASCEND_910 = "Ascend310P", "Ascend910"
KIRIN = ("Kirin9030", "KirinX90")


class Platform(NamedTuple):
    """A part, with its figures as a tiler sees them.

    An operator has a tiler for each `family`. `aic_cores` counts cube cores and `aiv_cores`
    vector cores; without `split_cores` one core does both jobs. `ub_bytes` (a vector core's unified
    buffer) and `l1_bytes` exclude what the toolkit reserves.
    The last three figures are 0 on the parts where no covered tiler gets one from the platform.
    """

    name: str
    family: str
    arch: int
    aic_cores: int
    aiv_cores: int
    split_cores: bool
    ub_bytes: int
    l1_bytes: int
    l0a_bytes: int
    l0b_bytes: int
    l0c_bytes: int
    l2_bytes: int
    system_workspace_bytes: int
    bias_table_bytes: int = 0
    cube_mhz: int = 0
    ddr_rate: int = 0


_FAMILY_NICKNAMES = {
    A2: ("A2",),
    A3: ("A3", "Ascend910C"),
    A5: ("A5", "Atlas A5", "Ascend950PR", "Ascend950DT", "Ascend910_95"),
    ASCEND_310P: ("Atlas 300I Duo", "Atlas 300I Pro", "Atlas 300V", "Atlas 300V Pro"),
    # These edge devices are the exception to what a name's A2 means.
    "Ascend310B": ("Atlas 200I A2", "Atlas 200I DK A2", "Atlas 500 A2"),
}
# A card or server that is named after its series, as folded: Atlas 800T A2, Atlas 900 A3 SuperPoD.
_CARD_OF_SERIES = re.compile(r"atlas[0-9a-z-]{0,12}(a[23])(?:pod|podc|superpod|box[0-9]+)?")
_SECOND_MEANINGS = {
    "910b": (
        "Upstream also uses this name for one first-generation chip with 30 cores, which is "
        "Ascend910B-gen1 here; the family is the Atlas A2 series.",
        "Ascend910B-gen1",
    ),
    "910": (
        "npu-smi also prints a bare Ascend910 on Atlas A3 parts, whose names start with "
        "Ascend910_93, such as Ascend910_9391.",
        None,
    ),
}


@cache
def all_platforms() -> dict[str, Platform]:
    records = json.loads(files("tiling_core.model").joinpath("platforms.json").read_bytes())
    return {record["name"]: Platform(**record) for record in records}


def all_families() -> list[str]:
    return list(dict.fromkeys(part.family for part in all_platforms().values()))


def parts_of(family: str) -> list[Platform]:
    return [part for part in all_platforms().values() if part.family == family]


def find_platform(name: str, pointer: str = "/platform") -> Platform:
    """Find a part by name, whatever its case, spaces and underscores, with or without "Ascend"."""
    part = all_platforms().get(name) or _parts_by_spelling().get(_fold(name))
    if part is None:
        raise _not_a_part(name, pointer)
    return part


def find_family(name: str) -> str | None:
    """Find a family by its name, a nickname such as A2, or a card that has its parts."""
    families, spelling = _families_by_spelling(), _fold(name)
    if spelling not in families and (card := _CARD_OF_SERIES.fullmatch(spelling)):
        return families[card[1]]
    return families.get(spelling)


def resolve_platform(given: str | Mapping[str, Any]) -> Platform:
    """Give the platform of a request: a part, with any of its figures overridden."""
    if isinstance(given, str):
        return all_platforms().get(given) or find_platform(given)
    part = find_platform(given["name"], "/platform/name")
    cubes, vectors = given.get("aic_cores"), given.get("aiv_cores")
    if not part.split_cores:
        if cubes and vectors and cubes != vectors:
            raise refuse(
                "/platform/aic_cores",
                f"aic_cores is {cubes} and aiv_cores is {vectors}, but on {part.name} one core "
                "does both jobs, so they are one number; give either",
            )
        cubes = vectors = cubes or vectors
    return part._replace(
        aic_cores=cubes or part.aic_cores,
        aiv_cores=vectors or part.aiv_cores,
        ub_bytes=given.get("ub_bytes") or part.ub_bytes,
    )


def _fold(name: str) -> str:
    return "".join(name.lower().replace("_", " ").split()).removeprefix("ascend")


@cache
def _parts_by_spelling() -> dict[str, Platform]:
    return {_fold(name): part for name, part in all_platforms().items()}


@cache
def _families_by_spelling() -> dict[str, str]:
    return {
        _fold(name): family
        for family in all_families()
        for name in (family, *_FAMILY_NICKNAMES.get(family, ()))
    }


def _group(name: str) -> tuple[str, list[Platform]]:
    """Say which family or architecture a name stands for, and give its parts, if any."""
    if family := find_family(name):
        return f"the family {family}", parts_of(family)
    arch = {"arch35": "dav-3510"}.get(_fold(name), re.sub("^dav-?", "dav-", _fold(name)))
    parts = [part for part in all_platforms().values() if arch == f"dav-{part.arch}"]
    return f"the architecture {arch}", parts


def _not_a_part(name: str, pointer: str) -> TilingError:
    group, parts = _group(name)
    if not parts:
        spellings = _parts_by_spelling()
        close = [spellings[like].name for like in nearest(_fold(_fold(name)), spellings)]
        advice = f"did you mean {listed(close)}?" if close else "name one such as Ascend910B1."
        message = f"{quote(name)} is not a known part; {advice} GET /platforms lists them all"
        return refuse(pointer, message, close, "unknown_platform")
    remark, namesake = _SECOND_MEANINGS.get(_fold(name), ("", None))
    message = (
        f"{quote(name)} names {group}, not one part, and a tiling depends on the part's core "
        f"count. Name one of these. {_by_core_count(parts)} {remark}"
    )
    allowed = [part.name for part in parts] + ([namesake] if namesake else [])
    return refuse(pointer, message.rstrip(), allowed, "ambiguous_platform")


def _by_core_count(parts: Iterable[Platform]) -> str:
    names = defaultdict(list)
    for part in sorted(parts, key=lambda part: -part.aiv_cores):
        split = f"{part.aic_cores} cube and {part.aiv_cores} vector cores"
        names[split if part.split_cores else counted(part.aiv_cores, "core")].append(part.name)
    return " ".join(f"With {cores}: {', '.join(group)}." for cores, group in names.items())
