"""Examples for the routes that are not one operator's."""

import json
from typing import Any

from tiling_core.request.registry import find_operator


def _first(name: str) -> Any:
    return next(iter(find_operator(name).examples.values()))


REQUESTS = {
    f"For {name}": _first(name)
    for name in ("DiagFlat", "Add", "ReduceSum", "FlashAttn", "FlashAttnMetadata")
}

BATCH = "".join(
    json.dumps({"id": name.lower(), "op": name, "request": _first(name)}) + "\n"
    for name in ("DiagFlat", "Add")
)

DECODE = {
    "For DiagFlat: a line of the aclnn log, against its request": {
        "tiling_data": "PrintTilingData[0]: Aligned TilingData Size: 144, data(uint32_t): "
        "0 0 0 0 0 0 0 0 0 0 0 0 0 0 103 0 0 0 300 0 40 0 5 0 64 0 44 0 163584 0 16384 0 2 0 "
        "16778496 0 ",
        "request": _first("DiagFlat"),
    },
    "For FlashAttn: a key alone": {"tiling_key": "0x50000"},
}

TOOLKIT = {
    "DiagFlat": {
        "platform": "Ascend910B1",
        "optype": "DiagFlat",
        "inputs": [{"shape": [100, 3], "dtype": "float16", "format": "ND"}],
        "outputs": [{"shape": [302, 302], "dtype": "float16", "format": "ND"}],
        "attrs": [{"name": "diagonal", "dtype": "int", "value": 2}],
    }
}
