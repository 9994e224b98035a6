"""Shapes with named axes, and their comparison with what an operator expects.

B is the batch, S a sequence length, N heads, D the head size, H all heads together, T the tokens of
all sequences packed end to end, Bn the pages of a cache and Bs the tokens in one. D1 and D0 are D
cut into blocks.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from tiling_core.model.errors import Fault
from tiling_core.model.tensors import Shape, Tensor, show_shape

Sizes = dict[str, int]


@dataclass(slots=True)
class Layout:
    name: str
    axes: tuple[str, ...]

    def read(self, shape: Shape) -> Sizes:
        """Name the dimensions of a shape of this rank, adding D where it is cut into blocks."""
        sizes = dict(zip(self.axes, shape))  # noqa: B905
        if "D0" in sizes:
            sizes["D"] = sizes["D1"] * sizes["D0"]
        return sizes

    def shape(self, sizes: Mapping[str, int]) -> Shape:
        return tuple([sizes[axis] for axis in self.axes])

    def __str__(self) -> str:
        return f"[{', '.join(self.axes)}]"


LAYOUTS = {
    layout.name: layout
    for layout in (
        Layout("BSH", ("B", "S", "H")),
        Layout("BSND", ("B", "S", "N", "D")),
        Layout("BNSD", ("B", "N", "S", "D")),
        Layout("NBSD", ("N", "B", "S", "D")),
        Layout("TND", ("T", "N", "D")),
        Layout("NTD", ("N", "T", "D")),
        Layout("PA_BBH", ("Bn", "Bs", "H")),
        Layout("PA_BBND", ("Bn", "Bs", "N", "D")),
        Layout("PA_BNBD", ("Bn", "N", "Bs", "D")),
        Layout("PA_NZ", ("Bn", "N", "D1", "Bs", "D0")),
    )
}


class Relation(Enum):
    """How an actual length, on the left, must relate to an expected one."""

    EQUAL = "equal to"
    GREATER_EQUAL = "at least"
    LESS = "below"


_TESTS: dict[Relation, Callable[[int, int], bool]] = {
    Relation.EQUAL: operator.eq,
    Relation.GREATER_EQUAL: operator.ge,
    Relation.LESS: operator.lt,
}


class Expected(NamedTuple):
    """A length, and the tensor that it comes from; with no `source`, it is a constant."""

    length: int
    source: str = ""
    relation: Relation = Relation.EQUAL


def rank_fault(tensor: Tensor, layout: Layout, chosen_by: str = "") -> Fault | None:
    """Refuse a tensor that does not have one dimension for each axis."""
    if len(tensor.shape) == len(layout.axes):
        return None
    return wrong_rank(tensor, layout, f" under {chosen_by} {layout.name}" if chosen_by else "")


def wrong_rank(tensor: Tensor, layout: Layout, ending: str = "") -> Fault:
    return Fault(
        f"{tensor.pointer}/shape",
        f"{tensor.name}: {show_shape(tensor.shape)} has rank {len(tensor.shape)}, but must be "
        f"{layout}{ending}",
    )


def compare(tensor: Tensor, layout: Layout, expected: Mapping[str, Expected]) -> dict[str, Fault]:
    """Give a fault for each expected axis that differs: "k: D is 64, but q has 128".

    A wrong rank is the only fault, under the name "rank". Axes that the layout lacks are passed.
    """
    if fault := rank_fault(tensor, layout):
        return {"rank": fault}
    sizes, faults = layout.read(tensor.shape), {}
    if "D" in sizes and "N" in sizes:
        sizes["H"] = sizes["N"] * sizes["D"]
    for axis, (length, source, relation) in expected.items():
        if axis not in sizes or _TESTS[relation](sizes[axis], length):
            continue
        if relation is Relation.EQUAL:
            rule = f"{source} has {length}" if source else f"must be {length}"
        else:
            rule = f"must be {relation.value} {f'the {length} of {source}' if source else length}"
        faults[axis] = Fault(
            f"{tensor.pointer}/shape",
            f"{tensor.name}: {axis} is {sizes[axis]}, but {rule} "
            f"({tensor.name} is {show_shape(tensor.shape)}, read as {layout})",
        )
    return faults
