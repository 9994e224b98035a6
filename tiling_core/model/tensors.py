"""A tensor of a request, after its dtype, format and value have been read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tiling_core.model.formats import ND, PLAIN_FORMATS

Shape = tuple[int, ...]

MAX_RANK = 25


@dataclass(slots=True)
class Tensor:
    """`shape` is the logical one, with no negative dimension.

    `value` is flat, rounded to `dtype`, and fills `shape`. `unusual_storage` is the request's
    `storage_shape` where that is not the one that follows from the rest.
    """

    pointer: str
    shape: Shape
    dtype: str
    value: Sequence[Any] | None = None
    format: str = ND
    unusual_storage: Shape | None = None

    @property
    def name(self) -> str:
        """Give "x", or "x[2]" for an item of a list."""
        owner, _, last = self.pointer.rpartition("/")
        return f"{owner.rpartition('/')[2]}[{last}]" if last.isdecimal() else last

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def cell(self) -> str:
        """Give this tensor as a dtype row writes it: "int8", or "int8:FRACTAL_NZ"."""
        return self.dtype if self.format in PLAIN_FORMATS else f"{self.dtype}:{self.format}"


def show_shape(shape: Sequence[int]) -> str:
    return str(list(shape))
