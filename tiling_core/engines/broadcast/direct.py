"""The engine's older, direct entry: one schedule, a plain key, and a struct for each operator."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tiling_core.declare.template import Figures, Launch, Template
from tiling_core.engines.broadcast import schedules, steps, wire
from tiling_core.engines.broadcast.problem import MAX_AXES, Axes, Broadcast
from tiling_core.engines.broadcast.schedules import DEEP_NDDMA_MODE, Plan
from tiling_core.engines.common import ON_3510
from tiling_core.wire.keys import Key, PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct

_KEY_PER_ROW = 10**14
_SHALLOW_KEY, _DEEP_KEY = 1_000_100, 1_001_100
_SHARED = {member.name: member for member in wire.general_struct(1, 1).members}
_OPERAND_ARRAY = re.compile(r"input(\d)(Dims|Strides)")


def wide_members(names: str) -> list[Member]:
    """Give members of the engine's own struct by name, each as int64."""
    return [_SHARED[name]._replace(type=INT64) for name in names.split()]


def _strides(axes: Axes, index: int) -> list[int]:
    # With a single element in the output, nothing is stretched.
    return [1] if axes.dims == [1] else axes.operand_strides(index)


def _array(name: str, inputs: Sequence[str]) -> Member:
    if not (match := _OPERAND_ARRAY.fullmatch(name)):
        return _SHARED[name]
    index = int(match[1])
    read: Callable[[Axes, int], list[int]]
    if match[2] == "Dims":
        read, meaning = Axes.operand_dims, f"the collapsed shape of {inputs[index]}"
    else:
        read, meaning = _strides, f"the strides of {inputs[index]}; 0 stretches"

    def source(figures: Figures) -> list[int]:
        return read(figures.problem.axes, index)

    return Member(INT64, name, meaning, source, (MAX_AXES,))


@dataclass(frozen=True, kw_only=True)
class Direct:
    """`arrays` names the shapes and strides that end the `struct`, in order."""

    struct: str
    arrays: list[str]
    workspace: int

    def array_members(self, inputs: Sequence[str]) -> list[Member]:
        return [_array(name, inputs) for name in self.arrays]

    def layout(self, inputs: Sequence[str]) -> Struct:
        head = wide_members(
            "blockFormer ubFormer ubOuter ubTail blockTail shapeLen ubSplitAxis "
            "dimProductBeforeUbInner elemNum"
        )
        return Struct(self.struct, *head, *self.array_members(inputs), zeroed=True)


def pack_key(mode: int, number: int) -> Key:
    return number * _KEY_PER_ROW + (_DEEP_KEY if mode == DEEP_NDDMA_MODE else _SHALLOW_KEY), {}


def key_for(dtypes: Mapping[int, str]) -> PlainKey:
    """`dtypes` describes each row, by its number."""
    depths = {1: "up to 5 axes", DEEP_NDDMA_MODE: "more than 5 axes"}
    return PlainKey(
        {
            pack_key(mode, number)[0]: f"{mix}, in tiles of {depth}"
            for number, mix in sorted(dtypes.items())
            for mode, depth in depths.items()
        }
    )


def template(struct: Struct, workspace: int) -> Template[Broadcast, Plan]:
    def launch(problem: Broadcast, plan: Plan) -> Launch:
        return Launch(
            key=pack_key(plan.mode, *problem.variant.key_values),
            block_dim=plan.tiles.cores,
            workspaces=[workspace],
            struct=struct,
            warnings=wire.overflow_warnings(problem, plan),
        )

    return Template(
        name="direct broadcast",
        when=ON_3510,
        plan=schedules.several_axes,
        launch=launch,
        steps=steps.steps,
        shares=wire.shares,
    )
