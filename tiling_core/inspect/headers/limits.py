"""How much of a header is read, and the refusal of what is not."""

from tiling_core.model.arith import KIB, MIB
from tiling_core.model.errors import TilingError, refuse

HEADER_POINTER = "/header"
MAX_HEADER_CHARACTERS = 128 * KIB
MAX_STRUCT_BYTES = MIB
# The numbers, arrays and structs that decoding one struct makes.
MAX_STRUCT_VALUES = 2 * MIB
MAX_EXPRESSION_WORDS = 1000
# Of namespaces, structs, array dimensions, aliases, constants and macros.
MAX_NESTING = 32


def unreadable(line: int, reason: str) -> TilingError:
    return refuse(HEADER_POINTER, f"line {line}: {reason}")
