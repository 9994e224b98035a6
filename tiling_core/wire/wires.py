"""A table of keys together with the structs that its kernels read."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

from tiling_core.wire.keys import KeyFields, PackedKey, PlainKey
from tiling_core.wire.structs import Struct


@dataclass(frozen=True, eq=False)
class Wire:
    """`key` is None where no kernel is chosen, and `structs` lists every layout.

    `structs_for_key` narrows them to those that the fields of a valid key can mean.
    `struct_for_data` is for a layout that the data's own header decides.
    """

    key: PlainKey | PackedKey | None
    structs: Sequence[Struct]
    _: KW_ONLY
    structs_for_key: Callable[[KeyFields], Sequence[Struct]] | None = None
    struct_for_data: Callable[[bytes], Struct] | None = None
