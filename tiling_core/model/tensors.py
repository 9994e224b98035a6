"""A tensor of a request, after its dtype and value have been read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Shape = tuple[int, ...]


@dataclass(slots=True)
class Tensor:
    """No dimension is negative. `value` is flat, rounded to `dtype`, and fills `shape`."""

    pointer: str
    shape: Shape
    dtype: str
    value: Sequence[Any] | None = None

    @property
    def name(self) -> str:
        return self.pointer.rpartition("/")[2]

    @property
    def elements(self) -> int:
        return math.prod(self.shape)


def show_shape(shape: Sequence[int]) -> str:
    return str(list(shape))
