"""Whether the cores' shares add up, as far as the bytes alone tell.

A log has no shapes, so only a struct that also holds its total can be checked. Each check knows its
struct by the members that it reads, wherever an operator has nested it.
"""

import math
from collections.abc import Callable, Iterator

from tiling_core.inspect.diagnosis.suspects import groups_of
from tiling_core.model.arith import ceil_div
from tiling_core.wire.structs import Decoded

_Check = Callable[[Decoded, int | None], Iterator[str]]

# One run for each core. The members: the total, the cores, a run, and the last core's run.
_RUNS = (
    ("dimProductBeforeUbInner", "blockNum", "blockFormer", "blockTail"),
    ("inputNum", "usedCoreNum", "normalCoreHandleNum", "lastCoreHandleNum"),
    ("num", "realCoreNum", "numPerCore", "tailNum"),
    ("num", "usedCoreNum", "numOfPerCore", "numOfTailCore"),
)


def share_faults(members: Decoded, block_dim: int | None) -> Iterator[str]:
    for _, group in groups_of(members):
        for total, cores, run, last in _RUNS:
            if {total, cores, run, last} <= group.keys() and group[last]:
                reach = (group[cores] - 1) * group[run] + group[last]
                sum_text = f"({cores} - 1) * {run} + {last}"
                yield from _compared(sum_text, reach, total, group[total])
        for names, check in _CHECKS:
            if names <= group.keys():
                yield from check(group, block_dim)


def _compared(sum_text: str, reach: int, name: str, total: int) -> Iterator[str]:
    if reach != total:
        verdict = "overrun" if reach > total else "fall short"
        yield f"the shares {verdict}: {sum_text} is {reach}, but {name} is {total}"


def _elementwise(members: Decoded, block_dim: int | None) -> Iterator[str]:
    def run(core: str) -> int:
        passes: int = members[f"ubLoopOf{core}Block"]
        length: int = (passes - 1) * members["ubFormer"] + members[f"ubTailOf{core}Block"]
        return length

    cores = members.get("blockNum", block_dim)
    if not cores:
        return
    reach = (cores - 1) * members["blockFormer"] + run("Tail")
    yield from _compared("the end of the last core's passes", reach, "dim0", members["dim0"])
    if cores > 1:
        passes = "the sum of a core's passes"
        yield from _compared(passes, run("Former"), "blockFormer", members["blockFormer"])


def _one_axis(members: Decoded, _: int | None) -> Iterator[str]:
    tiles = (members["blockNum"] - 1) * members["blockFormer"] + members["blockTail"]
    reach = (tiles - 1) * members["ubFormer"] + members["ubTail"]
    yield from _compared("the end of the last tile", reach, "dimLen", members["dimLen"])


def _broadcast(members: Decoded, _: int | None) -> Iterator[str]:
    axis, rank, dims = members["ubSplitAxis"], members["shapeLen"], members["outputDims"]
    if not 0 <= axis < rank <= len(dims):
        yield f"ubSplitAxis is {axis} and shapeLen {rank}, which is no axis of outputDims"
        return
    reach = (members["ubOuter"] - 1) * members["ubFormer"] + members["ubTail"]
    sum_text = "(ubOuter - 1) * ubFormer + ubTail"
    yield from _compared(sum_text, reach, f"outputDims[{axis}]", dims[axis])
    tiles = math.prod(dims[:axis]) * members["ubOuter"]
    dealt = members["dimProductBeforeUbInner"]
    yield from _compared("dimProductBeforeUbInner", dealt, "the output's count of tiles", tiles)
    tile = members["ubFormer"] * math.prod(dims[axis + 1 : rank])
    if tile > members["elemNum"]:
        yield f"a tile of {tile} elements overruns its buffer, as elemNum is {members['elemNum']}"


def _reduction(members: Decoded, block_dim: int | None) -> Iterator[str]:
    groups, kept_per_core = members["groupR"], members["factorACntPerCore"]
    if not groups or not kept_per_core:
        return
    reach, tiles = groups * members["factorRCntPerCore"], members["factorRTotalCnt"]
    if reach < tiles:
        yield from _compared("groupR * factorRCntPerCore", reach, "factorRTotalCnt", tiles)
    cores = ceil_div(members["factorATotalCnt"], kept_per_core) * groups
    if block_dim and cores > block_dim:
        yield f"the tiles are dealt to {cores} cores, but block dim is {block_dim}"


_CHECKS: list[tuple[set[str], _Check]] = [
    ({"dim0", "blockFormer", "ubFormer", "ubLoopOfTailBlock", "ubTailOfTailBlock"}, _elementwise),
    ({"dimLen", "blockNum", "blockFormer", "blockTail", "ubFormer", "ubTail"}, _one_axis),
    ({"outputDims", "shapeLen", "ubOuter", "dimProductBeforeUbInner", "elemNum"}, _broadcast),
    ({"factorACntPerCore", "factorRCntPerCore", "groupR"}, _reduction),
]
