"""The keys and the one struct of an arg-max."""

from typing import NamedTuple

from tiling_core.declare.template import Launch
from tiling_core.engines.rows import Spread
from tiling_core.engines.split import Split
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.ops.reduce._arg_max.problem import Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import UINT8, UINT16, UINT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

ROWS_KEY, GENERAL_KEY, COPY_KEY, GRID_KEY = 10001, 10002, 10003, 10012
SHORT_ROWS_KEY, SHORT_PLANES_KEY, COLUMNS_KEY, SHARED_AXIS_KEY = 20001, 20002, 20003, 30001

KEY = PlainKey(
    {
        ROWS_KEY: "cores share the rows",
        GENERAL_KEY: "cores share planes or pieces of them, in one of six modes",
        COPY_KEY: "an axis of length 1: a plain copy",
        GRID_KEY: "cores form a grid of planes by columns",
        SHORT_ROWS_KEY: "cores share many short rows",
        SHORT_PLANES_KEY: "cores share planes or pieces of them, with the whole axis in UB",
        COLUMNS_KEY: "cores share the columns of the one plane",
        SHARED_AXIS_KEY: "cores share the axis itself, and merge their results in the workspace",
    }
)

# The modes of the general key. The first stands in the struct of every other key too.
NARROW_PLANES, WIDE_PLANES, LONG_NARROW_PLANES = 101, 102, 103
PLANE_PIECES, SINGLE_COLUMNS, LONG_SINGLE_COLUMNS = 104, 105, 106


class Tile(NamedTuple):
    planes: int = 1
    length: int = 1
    columns: int = 1


class Rounds(NamedTuple):
    """Where cores share the axis, they meet `number` times, and merge `merged` results at once."""

    number: int = 1
    planes: int = 1
    merged: int = 1
    is_plane_by_plane: bool = False


class Plan(NamedTuple):
    """In a grid, `dealt` has a run of planes and the last run, and `across` cuts the columns."""

    key: int
    dealt: Spread
    tile: Tile
    mode: int = NARROW_PLANES
    across: Split = Split(0, 0, 0)
    rounds: Rounds = Rounds()
    workspace: int = 0


_STRUCT = Struct(
    "ArgMaxWithValueTilingData",
    Member(UINT64, "aSize", "planes: elements before the axis", "problem.planes"),
    Member(UINT16, "cutASize", "planes in a tile", "plan.tile.planes"),
    Member(UINT64, "rSize", "the length of the axis", "problem.length"),
    Member(UINT16, "cutRSize", "a tile's piece of it", "plan.tile.length"),
    Member(UINT64, "nextASize", "columns: elements after the axis", "problem.columns"),
    Member(UINT16, "cutNextASize", "columns in a tile", "plan.tile.columns"),
    Member(UINT64, "realCoreNum", "cores launched", "plan.dealt.cores"),
    Member(UINT64, "blkFactor", "units on every core; in a grid, its planes", "plan.dealt.least"),
    Member(
        UINT64,
        "blkTailFactor",
        "cores with one unit more; in a grid, the last run of planes",
        "plan.dealt.longer",
    ),
    Member(UINT64, "blkFactor2nd", "in a grid, a core's columns", "plan.across.per_core"),
    Member(UINT64, "blkTailFactor2nd", "the last run of columns", "plan.across.last"),
    Member(UINT64, "blkNum2nd", "always 1", 1),
    Member(UINT64, "tilingKey", "the tiling key", "plan.key"),
    Member(UINT64, "aRaMode", "the mode of key 10002", "plan.mode"),
    Member(UINT16, "loopANum", "rounds in which cores merge results", "plan.rounds.number"),
    Member(UINT16, "cutAPerLoop", "planes in a round", "plan.rounds.planes"),
    Member(UINT8, "isRaSplit", "1 if planes go one by one", "plan.rounds.is_plane_by_plane"),
    Member(UINT16, "gatherBlockSize", "results that are merged at once", "plan.rounds.merged"),
    Member(UINT64, "workSpaceSize", "bytes of workspace beyond 16 MiB", "plan.workspace"),
)

WIRE = Wire(KEY, [_STRUCT])


def launch(_: Problem, plan: Plan) -> Launch:
    return Launch(
        key=KEY.pack(plan.key),
        block_dim=plan.dealt.cores,
        workspaces=[WORKSPACE_BYTES + plan.workspace],
        struct=_STRUCT,
        schedule_mode=int(plan.key == SHARED_AXIS_KEY),
    )
