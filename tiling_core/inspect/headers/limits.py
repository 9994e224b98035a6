"""How much of a header is read, and the refusal of what is not."""

from tiling_core.model.arith import KIB, MIB
from tiling_core.model.errors import TilingError, refuse

HEADER_POINTER = "/header"
MAX_HEADER_CHARACTERS = 256 * KIB
MAX_STRUCT_BYTES = MIB
# Of namespaces, structs, array dimensions, aliases, constants and macros.
MAX_NESTING = 32


def unreadable(line: int, reason: str) -> TilingError:
    return refuse(HEADER_POINTER, f"line {line}: {reason}")
