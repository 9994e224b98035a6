"""How a flat run of elements is divided among cores and into passes through the UB."""

from dataclasses import dataclass
from typing import Any

from tiling_core.declare.records import RowRecord
from tiling_core.engines.common import ub_too_small
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import ceil_div, last_piece, round_down
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.wire.keys import Key, describe_key
from tiling_core.wire.structs import Struct

GRANULE = 512
_BITS_WORTH_A_CORE = 4096 * 8
_VECTOR_BITS = 256 * 8


@dataclass(frozen=True, kw_only=True)
class ElementwiseRow(RowRecord):
    """The figures of a `Kernel`, as a record gives them."""

    min_bits: int
    max_bits: int
    buffers: int


@dataclass(frozen=True, slots=True)
class Kernel:
    """One compiled graph of an operator.

    `min_bits` and `max_bits` are its narrowest and widest elements, casts and masks included. It
    keeps `buffers` buffers sized for the widest, after `reserved_bytes` for the math library.
    Where `cache_bytes` is set, the rest of the UB is the launch's local memory. The engine's
    members are nested in `struct` under the name `member`, if it has one. `chooser` is what picks
    the `variant`, in words.
    """

    min_bits: int
    max_bits: int
    buffers: int
    key: Key
    variant: str
    reserved_bytes: int
    cache_bytes: int | None
    workspace: int
    struct: Struct
    member: str | None
    chooser: str = "the request"


@dataclass(slots=True)
class Elementwise:
    """`own` is what the operator's own members take their values from."""

    kernel: Kernel
    elements: int
    own: Any
    unit: str = "element"


@dataclass(slots=True)
class Plan:
    """`worthwhile` cores are offered the work, and one pass holds `chunk` elements."""

    platform: Platform
    worthwhile: int
    split: Split
    chunk: int

    @property
    def passes(self) -> int:
        return ceil_div(self.split.per_core, self.chunk)

    @property
    def last_pass(self) -> int:
        return last_piece(self.split.per_core, self.chunk)

    @property
    def last_core_passes(self) -> int:
        return ceil_div(self.split.last, self.chunk)

    @property
    def last_core_last_pass(self) -> int:
        return last_piece(self.split.last, self.chunk)


def plan(problem: Elementwise, platform: Platform) -> Plan:
    kernel, elements = problem.kernel, problem.elements
    vector = _VECTOR_BITS // kernel.min_bits
    room_bits = (platform.ub_bytes - kernel.reserved_bytes) * 8
    chunk = round_down(room_bits // (kernel.buffers * kernel.max_bits), vector)
    if chunk <= 0:
        each = vector * kernel.max_bits // 8
        raise ub_too_small(platform, kernel.reserved_bytes, kernel.buffers, each)
    cores = min(platform.aiv_cores, ceil_div(elements * kernel.min_bits, _BITS_WORTH_A_CORE))
    return Plan(platform, cores, split_across_cores(elements, cores, GRANULE), chunk)


def steps(problem: Elementwise, plan: Plan) -> list[str]:
    kernel, cores, unit = problem.kernel, plan.platform.aiv_cores, problem.unit
    enough = "all" if plan.worthwhile == cores else f"only {plan.worthwhile} of the"
    less = f" less {kernel.reserved_bytes} reserved" if kernel.reserved_bytes else ""
    return [
        f"A core is worth starting for 4 KiB of the narrowest type ({kernel.min_bits} bits), or "
        f"{_BITS_WORTH_A_CORE // kernel.min_bits} elements, so {counted(problem.elements, unit)} "
        f"are enough for {enough} {counted(cores, 'core')}.",
        describe_split(plan.split, problem.elements, plan.worthwhile, GRANULE, unit),
        f"A UB of {plan.platform.ub_bytes} bytes{less} is shared by {kernel.buffers} buffers of "
        f"{kernel.max_bits}-bit elements, so one pass holds {plan.chunk}, in whole 256-byte "
        f"vectors, and a run takes {plan.passes}.",
        describe_kernel(kernel),
    ]


def describe_kernel(kernel: Kernel) -> str:
    variant = f", and {kernel.chooser} its {kernel.variant} variant" if kernel.variant else ""
    return f"The dtypes choose the kernel{variant}: the key is {describe_key(kernel.key)}."
