"""C's number types."""

import struct
from functools import cache
from typing import NamedTuple

from tiling_core.model.values import spell_float


class Scalar(NamedTuple):
    """A C number type, its format character for the `struct` module, and an integer's range."""

    name: str
    code: str
    size: int
    low: int = 0
    high: int = 0

    @property
    def alignment(self) -> int:
        return self.size

    @property
    def is_float(self) -> bool:
        return self.code in "efd"

    def narrow(self, value: int) -> int:
        """Give what a C assignment to this integer type keeps of `value`."""
        return (value - self.low) % (1 << 8 * self.size) + self.low

    def read(self, data: bytes, offset: int) -> int | float | str:
        value: float = run_of(self.code, 1).unpack_from(data, offset)[0]
        return spell_float(value)


@cache
def run_of(code: str, count: int) -> struct.Struct:
    return struct.Struct(f"<{count}{code}")


BOOL = Scalar("bool", "B", 1, 0, 1)
INT8 = Scalar("int8_t", "b", 1, -(2**7), 2**7 - 1)
UINT8 = Scalar("uint8_t", "B", 1, 0, 2**8 - 1)
INT16 = Scalar("int16_t", "h", 2, -(2**15), 2**15 - 1)
UINT16 = Scalar("uint16_t", "H", 2, 0, 2**16 - 1)
INT32 = Scalar("int32_t", "i", 4, -(2**31), 2**31 - 1)
UINT32 = Scalar("uint32_t", "I", 4, 0, 2**32 - 1)
INT64 = Scalar("int64_t", "q", 8, -(2**63), 2**63 - 1)
UINT64 = Scalar("uint64_t", "Q", 8, 0, 2**64 - 1)
FLOAT = Scalar("float", "f", 4)
