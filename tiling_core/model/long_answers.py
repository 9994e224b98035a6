"""Gathering the entries of an answer that is held whole, and takes ten times its JSON in memory."""

import json
from collections.abc import Iterable
from typing import Any

from tiling_core.model.arith import MIB
from tiling_core.model.errors import refuse

MAX_ANSWER_BYTES = 32 * MIB

_Entry = dict[str, Any]


def gather(entries: Iterable[_Entry], what: str, pointer: str, way_out: str) -> list[_Entry]:
    """`what` names the entries, in the plural. None is made after the one that passes the limit."""
    gathered, size = [], 0
    for entry in entries:
        gathered.append(entry)
        size += len(json.dumps(entry))
        if size > MAX_ANSWER_BYTES:
            message = (
                f"the first {len(gathered)} {what} take {size} bytes, but {MAX_ANSWER_BYTES} is "
                f"the most for an answer; {way_out}"
            )
            raise refuse(pointer, message, code="too_large")
    return gathered
