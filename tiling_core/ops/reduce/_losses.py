"""A loss whose `reduction` is "none" runs on the elementwise engine, within the same struct."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tiling_core.declare.call import Call
from tiling_core.declare.records import Record
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Declined, Figures
from tiling_core.engines import elementwise, reduce
from tiling_core.engines.elementwise.tiler import Elementwise, ElementwiseRow, Kernel
from tiling_core.engines.elementwise.wire import BASES
from tiling_core.engines.records import unequal_shapes
from tiling_core.engines.reduce.problem import Reduction
from tiling_core.engines.reduce.tiler import Plan
from tiling_core.engines.reduce.wire import STRUCT, idle_key
from tiling_core.model.errors import refusal
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.wire.keys import PackedKey
from tiling_core.wire.structs import Member, Struct


@dataclass(frozen=True, kw_only=True)
class Unreduced:
    """The elementwise engine's struct is nested as `member`, `first` or after the reduction's."""

    member: str
    first: bool
    rows: list[ElementwiseRow]

    def members(self, reducing: str) -> list[Member]:
        """Each engine leaves the other's member unwritten."""
        divides = "the division of the work where reduction is"
        flat = Member(BASES["full"], self.member, f"{divides} none", _only_for(Elementwise))
        reduced = Member(STRUCT, reducing, f"{divides} sum or mean", _only_for(Reduction))
        return [flat, reduced] if self.first else [reduced, flat]

    def dtype_rows(self, record: Record, key: PackedKey, struct: Struct) -> list[Row]:
        rows = []
        for row in self.rows:
            kernel = Kernel(
                min_bits=row.min_bits,
                max_bits=row.max_bits,
                buffers=row.buffers,
                key=idle_key(key, record.key_values(row)),
                variant=row.variant,
                reserved_bytes=0,
                cache_bytes=None,
                workspace=WORKSPACE_BYTES,
                struct=struct,
                member=self.member,
            )
            rows.append(Row(tuple(row.dtypes), kernel))
        return rows


def _only_for(kind: type) -> Callable[[Figures], Figures | None]:
    return lambda figures: figures if type(figures.problem) is kind else None


def check_inference(record: Record, call: Call) -> None:
    """Inference is stricter than the tiler: it does not take [] as [1]."""
    if call.outputs is None:
        tensors = [call.inputs[name] for name in record.equal]
        if faults := unequal_shapes(call, tensors, scalar_is_vector=False):
            raise refusal(*faults)


def _plan_reduction(problem: Any, platform: Platform) -> Plan | Declined:
    if type(problem) is Elementwise:
        return Declined('reduction is "none"')
    return reduce.TEMPLATE.plan(problem, platform)


TEMPLATES = (
    replace(reduce.TEMPLATE, when='where reduction is "sum" or "mean"', plan=_plan_reduction),
    replace(elementwise.TEMPLATE, when='where reduction is "none"'),
)
