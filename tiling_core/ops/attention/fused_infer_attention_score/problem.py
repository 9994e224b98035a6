"""A call as both architectures' templates see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.costs import BY_COST
from tiling_core.engines.attention.geometry import Geometry, Window
from tiling_core.engines.named_axes import Layout, Sizes
from tiling_core.model.hazards import Hazard
from tiling_core.model.tensors import Tensor

ROPE_SIZE = 64
LATENT_SIZE = 512
JOINED_SIZES = (192, 128)
WINDOWED_FULL, FULL, CAUSAL_FROM_START, CAUSAL, BAND = SPARSE_MODES = range(5)

LENGTHS_UNKNOWN = Hazard(
    "lengths_unknown",
    "A length tensor has no value, as in a graph capture: only the workspace size is of use.",
)


@dataclass(slots=True)
class InputLayout:
    """A value of input_layout. One that is `packed` lays all sequences end to end along T."""

    name: str
    query: Layout
    output: Layout
    packed: bool


@dataclass(slots=True)
class Frame:
    """The main tensors, once their ranks are known to be right.

    `axes` are the query's, and `cache` is the layout of key and value. `table` is block_table, and
    `page` is block_size where the cache is `paged`, and otherwise 0.
    """

    layout: InputLayout
    cache: Layout
    axes: Sizes
    key_axes: Sizes
    query: Tensor
    key: Tensor
    value: Tensor
    table: Tensor | None
    paged: bool
    page: int

    @property
    def table_columns(self) -> int:
        return self.table.shape[1] if self.table else 0

    @property
    def packed_queries(self) -> int:
        return self.axes.get("T", 0)

    @property
    def packed_keys(self) -> int:
        return self.key_axes.get("T", 0)


@dataclass(slots=True)
class Heads:
    """`group` query heads share a KV head. `size` is that of a query and a key.

    Heads are `latent` with rope tensors and a size of 512, as in DeepSeek's decoding, and `joined`
    where the rotary part is concatenated to query and key, as in its prefill.
    """

    query: int
    kv: int
    group: int
    size: int
    value_size: int
    rope: bool
    latent: bool
    joined: bool

    @property
    def rope_size(self) -> int:
        return ROPE_SIZE if self.rope or self.joined else 0


@dataclass(slots=True)
class Lengths:
    """Each sequence's tokens. Unless they are `known`, the tensors' sizes stand in for them.

    `query_extent` and `kv_extent` are the tensors' S or, without one, the longest length, in whole
    pages of a cache. `kv_steps` are the KV lengths as some of upstream's tests read them. The
    `entries` count the two tensors' elements.
    """

    batch: int
    queries: Sequence[int]
    keys: Sequence[int]
    query_extent: int
    kv_extent: int
    kv_steps: Sequence[int]
    query_entries: int
    kv_entries: int
    known: bool = True

    @property
    def queries_are_full(self) -> bool:
        return min(self.queries) == self.query_extent


@dataclass(slots=True)
class Mask:
    """A query sees from `back` keys before it to `ahead` keys after it, as `mode` measures them."""

    tensor: Tensor | None
    mode: int
    back: int
    ahead: int

    @property
    def rows(self) -> int:
        return self.tensor.shape[-2] if self.tensor else 0

    @property
    def columns(self) -> int:
        return self.tensor.shape[-1] if self.tensor else 0

    def hides_lines(self, surplus: int) -> bool:
        """Say whether a query may see no key, where there are `surplus` more queries than keys."""
        if self.mode in (CAUSAL, BAND):
            return self.back < 0 or self.ahead < surplus
        return self.ahead < 0 or self.back < surplus

    def window(self, scale: int = 1) -> Window:
        left_from_end, right_from_end = self.mode == BAND, self.mode in (CAUSAL, BAND)
        return Window(self.back * scale, self.ahead * scale, left_from_end, right_from_end)


@dataclass(slots=True)
class Attention:
    frame: Frame
    heads: Heads
    lengths: Lengths
    mask: Mask
    has_sink: bool
    attrs: Mapping[str, Any]

    @property
    def scale(self) -> float:
        scale: float = self.attrs["scale"]
        return scale

    @property
    def writes_lse(self) -> bool:
        return bool(self.attrs["softmax_lse_flag"])

    @property
    def repairs_rows(self) -> bool:
        """Say whether the caller asks for wholly masked rows to be zeroed."""
        return self.attrs["inner_precise"] in (2, 3)

    @property
    def is_ragged(self) -> bool:
        """Say whether some of the output may go unwritten, and so must be cleared first."""
        lengths = self.lengths
        if not lengths.known:
            return False
        if not lengths.queries_are_full or 0 in lengths.kv_steps:
            return True
        return not self.frame.layout.packed and min(lengths.keys) != lengths.kv_extent

    def blocks(self, height: int, width: int) -> Blocks:
        """Stack the query heads of each KV head, and cut them into blocks of this size."""
        window = self.mask.window() if self.mask.tensor else None
        head_first = self.frame.layout.query.name in ("BNSD", "NTD")
        geometry = Geometry(self.heads.kv, self.heads.group, height, width, window, head_first)
        return Blocks(BY_COST, geometry, self.lengths.queries, self.lengths.keys)
