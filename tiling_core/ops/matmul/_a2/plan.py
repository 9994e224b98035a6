"""The plan for one matrix on A2 and A3, which each step changes in turn."""

from dataclasses import dataclass
from operator import attrgetter

from tiling_core.model.platforms import A2, A3
from tiling_core.ops.matmul._product.buffers import Block, Loads
from tiling_core.ops.matmul._product.problem import Product, Stored

FAMILIES = (A2, A3)
# The elements of a base block that fills L0C: 128 x 256, or the other way round.
SHORT_SIDE, LONG_SIDE = 128, 256
FULL_AREA = SHORT_SIDE * LONG_SIDE
# The bias table holds this many float32 elements.
WIDEST_BIAS = 256
# Several of upstream's rules were tuned for parts with this many cube cores.
TUNED_CORES = 24
_NO_TILE = Stored(0, 0)


@dataclass(slots=True, eq=False)
class Groups:
    """y is walked in `down` by `across` groups of `rows` by `columns` tiles, each fitting L2."""

    down: int = 1
    across: int = 1
    rows: int = 0
    columns: int = 0
    is_row_by_row: bool = False

    @property
    def are_several(self) -> bool:
        return self.down > 1 or self.across > 1

    def only_first(self) -> "Groups":
        return Groups(1, 1, self.rows, self.columns, self.is_row_by_row)


@dataclass(slots=True, eq=False)
class Input:
    """How an input is read. Vector cores may first convert it to NZ, a `tile` at a time."""

    is_converted: bool = False
    is_read_as_nz: bool = False
    tile: Stored = _NO_TILE


_UNGROUPED = Groups()


@dataclass(slots=True)
class Plan:
    """A core takes a `share` of the product at a time. `origin` says where the block came from.

    A template changes a `copy` of the plan that it starts from, and replaces its parts whole.
    """

    product: Product
    cores: int
    block: Block
    origin: str
    share: Block
    loads: Loads
    x1: Input
    x2: Input
    groups: Groups = _UNGROUPED
    iterate_order: int = 0
    l0c_buffers: int = 1
    loaded_matrices: int = 0
    keeps_library_sizes: bool = True

    def copy(self) -> "Plan":
        return Plan(*_fields_of(self))

    @property
    def converts(self) -> bool:
        return self.x1.is_converted or self.x2.is_converted

    @property
    def converted_bytes(self) -> int:
        """Of one matrix of each converted input, which the workspace holds."""
        product = self.product
        x1_bytes = product.nz_bytes(product.x1) if self.x1.is_converted else 0
        return x1_bytes + (product.nz_bytes(product.x2) if self.x2.is_converted else 0)


_fields_of = attrgetter(*Plan.__slots__)
