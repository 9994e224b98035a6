"""Families of operators that are rows of a table in `tiling_core/data`.

A table is a JSON object with one record for each operator:

    "Add": {
      "summary": "x1 + x2, element by element.",
      "inputs": {"x1": "first addend", "x2": "second addend"},
      "output": {"y": "the sum"},
      "attrs": {"name": {"type": "float", "meaning": "...", "default": 1.0, "choices": []}},
      "reads": ["inputs whose value the tiler may read"],
      "uncovered": ["families on which upstream uses another tiler"],
      "example": {"inputs": {}, "attrs": {}},
      "rows": [{"dtypes": ["the inputs, then the output"]}]
    }

`attrs`, `reads` and `uncovered` may be left out. Any other field, of a record or of a row, is the
engine's.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.resources import files
from typing import Any, NamedTuple

from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.request.form import Request

FAMILY = "Ascend950"
EXAMPLE_PART = "Ascend950PR_9589"

Fields = Mapping[str, Any]


class Record(NamedTuple):
    """What every table says of an operator; `fields` is the whole record."""

    name: str
    summary: str
    signature: Signature
    examples: Mapping[str, Request]
    fields: Fields

    @property
    def rows(self) -> Sequence[Row]:
        return self.signature.rows[FAMILY]


def load_table(
    table: str,
    read_facts: Callable[[Fields], Sequence[Any]],
    declare: Callable[[Record], Operator[Any]],
) -> dict[str, Callable[[], Operator[Any]]]:
    """Give a module's `OPERATORS`. `read_facts` makes the `Row.facts` of each row of a record."""

    def declare_one(name: str, fields: Fields) -> Operator[Any]:
        pairs = zip(fields["rows"], read_facts(fields), strict=True)
        rows = [Row(tuple(row["dtypes"]), facts) for row, facts in pairs]
        examples = {"Typical": {"platform": EXAMPLE_PART, **fields["example"]}}
        return declare(Record(name, fields["summary"], _signature(fields, rows), examples, fields))

    records = json.loads(files("tiling_core").joinpath(f"data/{table}.json").read_bytes())
    return {name: partial(declare_one, name, fields) for name, fields in records.items()}


def _signature(fields: Fields, rows: list[Row]) -> Signature:
    read = fields.get("reads", ())
    return Signature(
        inputs=[Port(n, meaning, reads_value=n in read) for n, meaning in fields["inputs"].items()],
        outputs=[Port(name, meaning) for name, meaning in fields["output"].items()],
        rows={FAMILY: rows},
        attrs=[
            Attr(name, a["type"], a["meaning"], a.get("default"), tuple(a.get("choices", ())))
            for name, a in fields.get("attrs", {}).items()
        ],
        uncovered=fields.get("uncovered", ()),
    )
