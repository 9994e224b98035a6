"""One way to tile, and what it gives: problem -> plan -> launch, and the plan's explanation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from tiling_core.declare.grid import Grid
from tiling_core.model.hazards import WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.wire.keys import Key, KeyFields
from tiling_core.wire.structs import Decoded, Struct

Problem = TypeVar("Problem")
Plan = TypeVar("Plan")


class Declined(NamedTuple):
    """A template's answer where it does not apply. `reason` follows "because"."""

    reason: str


class Figures(NamedTuple):
    """What a struct's members take their values from, as in "plan.split.cores"."""

    problem: Any
    plan: Any
    platform: Platform


@dataclass(kw_only=True, slots=True)
class Launch:
    """What a plan amounts to. `key` and `block_dim` are None where they have no meaning."""

    key: Key | None
    block_dim: int | None
    workspaces: list[int]
    struct: Struct
    warnings: Sequence[WarningItem] = ()
    schedule_mode: int | None = 0
    local_memory_size: int = 0


class Readback(NamedTuple):
    """A tiling as the kernel receives it: nothing here comes from the plan."""

    decoded: Decoded
    key_fields: KeyFields
    block_dim: int | None
    tiling_key: int | None


class Shares(NamedTuple):
    """The work of core 0, core 1 and so on, and the `total` that the problem holds.

    With `overlap`, cores repeat some of each other's work by design, so the shares may add up to
    more.
    """

    each: Sequence[int]
    total: int
    unit: str = "elements"
    overlap: bool = False


@dataclass(frozen=True, kw_only=True)
class Template(Generic[Problem, Plan]):
    """`when` says where the template applies, in words that follow "it applies".

    `plan` is pure. It keeps its decisions and figures, or declines. `launch` picks the key and the
    struct, and `steps` says the decisions in sentences. `shares` reads each core's work back as the
    kernel does, using the problem only for the total and for what the kernel gets from its tensors.
    Where the tiling divides no work, or only the device knows the division, there is no `shares`
    or it gives None, and a step says why.
    """

    name: str
    when: str = "wherever the operator has a kernel"
    cores: Literal["vector", "cube"] = "vector"
    plan: Callable[[Problem, Platform], Plan | Declined]
    launch: Callable[[Problem, Plan], Launch]
    steps: Callable[[Problem, Plan], list[str]]
    shares: Callable[[Problem, Readback], Shares | None] | None = None
    grid: Callable[[Problem, Readback], Grid | None] | None = None
