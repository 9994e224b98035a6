"""What an operator declares. Tiling, explaining, decoding and the docs all derive from it.

request -> Call -> check -> problem -> template.plan -> plan -> template.launch -> Launch
"""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from tiling_core.declare.signature import Row, Signature
from tiling_core.model.errors import Fault, refuse
from tiling_core.model.hazards import Hazard, WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import Shape, Tensor
from tiling_core.request.form import Request
from tiling_core.wire.keys import Key, KeyFields, PackedKey, PlainKey
from tiling_core.wire.structs import Decoded, Members, Struct

Problem = TypeVar("Problem")
Plan = TypeVar("Plan")

# The shape and dtype of each output, by name.
Inferred = Mapping[str, tuple[Shape, str]]


@dataclass(slots=True)
class Call:
    """A request that fits its operator's signature, with every name resolved.

    `inputs` holds the tensors that are present, and `outputs` is None unless the request gave
    them. `attrs` has the defaults filled in and floats rounded to binary32. `rows` are the dtype
    rows that match, in declared order. A check adds its warnings to `warnings`.

    `faults` is empty unless the operator `checks_past_faults`. Then a tensor or attribute that
    could not be read is absent and its pointer is in `unread`, and `rows` may be empty.
    """

    op: str
    platform: Platform
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor] | None
    attrs: dict[str, Any]
    rows: Sequence[Row]
    warnings: list[WarningItem]
    faults: list[Fault]
    unread: set[str]

    @property
    def given_output(self) -> Tensor | None:
        """The output of an operator that has just one, if the request gave it."""
        return next(iter(self.outputs.values())) if self.outputs else None

    def content(self, name: str) -> Sequence[Any]:
        """Give the value of an input that the tiler reads, or refuse the request."""
        tensor = self.inputs[name]
        if tensor.value is None:
            message = f'the tiler reads the content of {name}, so add "value" to this tensor'
            raise refuse(f"{tensor.pointer}/value", message)
        return tensor.value


class Launch(NamedTuple):
    """What a plan amounts to. `key` and `block_dim` are None where nothing is launched."""

    key: Key | None
    block_dim: int | None
    workspaces: list[int]
    struct: Struct
    members: Members
    warnings: Sequence[WarningItem] = ()
    schedule_mode: int | None = 0
    local_memory_size: int = 0


class Readback(NamedTuple):
    """A tiling as the kernel receives it: nothing here comes from the plan."""

    decoded: Decoded
    key_fields: KeyFields
    block_dim: int | None


class Work(NamedTuple):
    """The size of a problem, and which kind of core does it."""

    total: int
    unit: str = "elements"
    cores: Literal["vector", "cube"] = "vector"


class GridRow(NamedTuple):
    """One row of blocks. Each run is (first column, end column, core or None for any core)."""

    label: str
    runs: Sequence[tuple[int, int, int | None]]
    split: bool = False


class Grid(NamedTuple):
    """Live blocks to draw. `rows` has at most GRID_ROWS of the `total_rows`, in order."""

    caption: str
    columns: int
    rows: Sequence[GridRow]
    total_rows: int


GRID_ROWS = 192


def sample(count: int, most: int) -> Sequence[int]:
    """Pick at most `most` of the numbers below `count`, evenly, with the first and the last."""
    return range(count) if count <= most else [n * (count - 1) // (most - 1) for n in range(most)]


@dataclass(frozen=True, kw_only=True)
class Template(Generic[Problem, Plan]):
    """One way to tile. Of those that apply, the one with the lowest `priority` is used.

    It applies on `archs` (None: all) to the problems that `applies` accepts (None: all), and
    `when` says so in words that follow "it applies". `plan` is pure, and keeps its decisions and
    figures; `launch` turns them into a key and members, and `steps` into sentences. `work` sizes
    the problem without the plan. `shares` gives the work of core 0, core 1 and so on as the kernel
    reads it, using the problem only for what the kernel gets from its tensors.
    """

    name: str
    priority: int = 1000
    archs: Container[int] | None = None
    applies: Callable[[Problem], bool] | None = None
    when: str = "wherever the operator has a kernel"
    plan: Callable[[Problem, Platform], Plan]
    launch: Callable[[Problem, Plan], Launch]
    steps: Callable[[Problem, Plan], list[str]]
    work: Callable[[Problem], Work]
    shares: Callable[[Problem, Readback], list[int]]
    grid: Callable[[Problem, Readback], Grid] | None = None


@dataclass(frozen=True, kw_only=True)
class Operator(Generic[Problem]):
    """An operator.

    `tag` groups operators in the docs, and `notes` adds Markdown to the one-line `summary`.
    `examples` are working requests, by title. `hazards` are the warnings that it may give beyond
    the common ones. A `slow` operator may take milliseconds or more on a small request.

    `check` applies the operator's rules and gives the problem and the inferred outputs (None if
    the request gave outputs and inference would have failed). It runs on a sound call only, unless
    `checks_past_faults`: it then adds its own faults to the call's and raises them together.

    `structs` lists every layout. `structs_for_key` narrows them to those that a valid key can
    mean. `struct_for_data` is for a layout that the data's own header decides.
    """

    name: str
    summary: str
    tag: str
    notes: str = ""
    signature: Signature
    examples: Mapping[str, Request]
    hazards: Sequence[Hazard] = ()
    check: Callable[[Call], tuple[Problem, Inferred | None]]
    checks_past_faults: bool = False
    slow: bool = False
    templates: Sequence[Template[Problem, Any]]
    key: PlainKey | PackedKey | None
    structs: Sequence[Struct]
    structs_for_key: Callable[[int, KeyFields], Sequence[Struct]] | None = None
    struct_for_data: Callable[[bytes], Struct] | None = None

    @cached_property
    def by_priority(self) -> list[Template[Problem, Any]]:
        return sorted(self.templates, key=lambda template: template.priority)

    def template_for(self, problem: Problem, platform: Platform) -> Template[Problem, Any]:
        for template in self.by_priority:
            if (template.archs is None or platform.arch in template.archs) and (
                template.applies is None or template.applies(problem)
            ):
                return template
        message = f"{self.name} has no tiler for architecture {platform.arch} ({platform.name})"
        raise refuse("/platform", message, code="no_kernel")
