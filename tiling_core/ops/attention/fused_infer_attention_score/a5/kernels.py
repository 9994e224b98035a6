"""Whether a call that is not covered has a kernel at all, which decides how it is refused.

A row of the table stands for every mix of its cells' alternatives, as in "bool|int8". The tensors
that one column names have one dtype.
"""

import json
from functools import cache
from pathlib import Path

from tiling_core.declare.call import Call
from tiling_core.model.errors import Fault
from tiling_core.model.wording import listed

_Row = dict[str, list[str]]


@cache
def _rows() -> list[_Row]:
    table = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return [
        {
            name: cell.split("|")
            for column, cell in zip(table["columns"], line.split(), strict=True)
            for name in column.split()
        }
        for line in table["rows"]
    ]


def kernel_faults(call: Call) -> list[Fault]:
    """Blame the first tensor whose dtype no kernel has beside those before it."""
    rows, given = _rows(), {**call.inputs, **(call.outputs or {})}
    before: list[str] = []
    for name in filter(given.__contains__, rows[0]):
        tensor = given[name]
        if not (fitting := [row for row in rows if tensor.dtype in row[name]]):
            allowed = sorted({dtype for row in rows for dtype in row[name]})
            message = (
                f"CANN's open source has no kernel with {name} in {tensor.dtype} beside "
                f"{listed(before, 'and')}; {name} may be {listed(allowed)}"
            )
            return [Fault(f"{tensor.pointer}/dtype", message, allowed, "no_kernel")]
        rows = fitting
        before.append(f"{name} {tensor.dtype}")
    return []
