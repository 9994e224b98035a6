"""What is suspect in any launch, whatever its operator. Silence here is no all-clear."""

from collections.abc import Iterator, Sequence
from typing import Any

from tiling_core.engines.cube.wire import TCUBE_TILING
from tiling_core.inspect.logs.launch import LoggedLaunch, first_overwritten_word
from tiling_core.model.platforms import Platform
from tiling_core.wire.structs import Decoded

# Names, as folded, that CANN's tilers and their imitators give to the cores that get work.
_CORES_AT_WORK = ("usedcorenum", "realcorenum", "needcorenum", "blocknum", "blockdim")
_VECTOR_CORES_IN_A_BLOCK = 2


def launch_faults(launch: LoggedLaunch, parts: Sequence[Platform]) -> Iterator[str]:
    """`parts` are those that may have run it."""
    if launch.block_dim == 0:
        yield "block dim is 0, so no core gets work"
    kind, cores = "cores", max(max(part.aic_cores, part.aiv_cores) for part in parts)
    if launch.named and launch.named.name.endswith("_mix_aic"):
        kind, cores = "cube cores", max(part.aic_cores for part in parts)
    if launch.block_dim and launch.block_dim > cores:
        owner = f"{parts[0].name} has" if len(parts) == 1 else "no known part has more than"
        yield f"block dim is {launch.block_dim}, but {owner} {cores} {kind}"
    if (word := first_overwritten_word(launch)) is not None:
        yield f"word {word} of the args changed while the kernel ran, so it was overwritten"


def member_faults(members: Decoded, launch: LoggedLaunch) -> Iterator[str]:
    if not _has_non_zero(members):
        yield "every member is 0, so a tensor is empty or the tiling data was never written"
        return
    is_mixed = launch.named and launch.named.mixed
    cores = (launch.block_dim or 0) * (_VECTOR_CORES_IN_A_BLOCK if is_mixed else 1)
    for path, group in groups_of(members):
        if TCUBE_TILING.offsets.keys() == group.keys():
            # Its usedCoreNum is the library's, which a tiler need not launch.
            continue
        for name, value in group.items():
            if not isinstance(value, int):
                continue
            folded = name.replace("_", "").lower()
            if folded == "tilingkey" and launch.key is not None and value not in (0, launch.key):
                yield f"{path}{name} is {value}, but the kernel's key is {launch.key}"
            if folded in _CORES_AT_WORK and cores and not 0 <= value <= cores:
                yield (
                    f"{path}{name} is {value}, but block dim is {launch.block_dim}, so not every "
                    "share has a core"
                )


def groups_of(members: Decoded, path: str = "") -> Iterator[tuple[str, Decoded]]:
    """Give a struct and those nested in it, each with what goes before its members' names."""
    yield path, members
    for name, value in members.items():
        if isinstance(value, dict):
            yield from groups_of(value, f"{path}{name}.")


def _has_non_zero(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_non_zero, value.values()))
    return any(map(_has_non_zero, value)) if isinstance(value, list) else bool(value)
