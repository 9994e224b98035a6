"""Decoding with a struct from the user's own header."""

from typing import TYPE_CHECKING, Any

from tiling_core.inspect.decode import nothing_decoded
from tiling_core.inspect.forms import check_header_form
from tiling_core.inspect.locate import Sought, locate
from tiling_core.inspect.pasted import Pasted, facts_of, notes_on_data, read_pasted

if TYPE_CHECKING:
    from tiling_core.inspect.headers.reader import OwnStruct


def own_struct(fields: dict[str, Any]) -> "OwnStruct":
    """Read the `header` and `struct` of a request."""
    # The C++ parser is slow to load, and few requests need it.
    from tiling_core.inspect.headers.reader import read_header

    return read_header(fields["header"], fields.get("struct"))


def decode_with_header(body: object) -> dict[str, Any]:
    """Answer the body of POST /decode, checking its form too."""
    fields = check_header_form(body)
    own = own_struct(fields)
    pasted = read_pasted(fields["tiling_data"], fields.get("encoding"), None)
    answer = decode_own(own, pasted, fields.get("offset"))
    told = facts_of(pasted.launch) if pasted.launch else {}
    return answer | told | {"notes": [*own.notes, *notes_on_data(pasted)]}


def decode_own(own: "OwnStruct", pasted: Pasted, offset: int | None = None) -> dict[str, Any]:
    answer = nothing_decoded() | {"struct": own.struct.name}
    if not pasted.has_data:
        return answer
    structs = [own.struct]
    found = locate(Sought("the header", structs), pasted.readings(structs), offset, None)
    return answer | found.as_answer()
