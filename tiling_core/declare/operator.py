"""An operator is a signature, and a tiler for each family that it covers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import Request
from tiling_core.declare.recorded import Rule
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.declare.template import Problem, Template
from tiling_core.model.dtypes import BITS
from tiling_core.model.hazards import Hazard
from tiling_core.model.platforms import all_families
from tiling_core.wire.structs import Struct
from tiling_core.wire.wires import Wire


class Group(NamedTuple):
    """The heading of one domain's operators in the docs."""

    title: str
    description: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Tiler(Generic[Problem]):
    """How an operator is tiled on the families that are the keys of `rows`.

    `check` applies the rules and gives the problem and the inferred outputs (None if the request
    gave outputs and inference would have failed). It runs on a sound call only, unless
    `checks_past_faults`: it then adds its own faults to the call's and raises them together.
    `templates` are tried in order. `hazards` are the warnings beyond the common ones.
    """

    rows: Mapping[str, Sequence[Row]]
    check: Callable[[Call], tuple[Problem, Inferred | None]]
    templates: Sequence[Template[Problem, Any]]
    wires: Sequence[Wire]
    hazards: Sequence[Hazard] = ()
    checks_past_faults: bool = False

    @cached_property
    def structs(self) -> list[Struct]:
        return [*dict.fromkeys(struct for wire in self.wires for struct in wire.structs)]


@dataclass(frozen=True, kw_only=True, eq=False)
class Operator:
    """`notes` adds Markdown to the one-line `summary`; `examples` are working requests, by title.

    CANN also runs it on the `closed` families, with a closed tiler, and on the `unbuilt` ones, with
    an open tiler that is not covered here. `open_nearby` is a sentence on what a closed family has
    instead. `deduce` proposes the attributes and constants of a launch that a profile recorded.
    """

    name: str
    summary: str
    group: Group
    notes: str = ""
    signature: Signature
    tilers: Sequence[Tiler[Any]]
    closed: Sequence[str] = ()
    open_nearby: str = ""
    unbuilt: Sequence[str] = ()
    deduce: Sequence[Rule] = ()
    examples: Mapping[str, Request]

    def __post_init__(self) -> None:
        families = [family for tiler in self.tilers for family in tiler.rows]
        families += [*self.closed, *self.unbuilt]
        if len(set(families) & set(all_families())) != len(families):
            raise ValueError(f"{self.name} names a family twice, or an unknown one: {families}")
        width = len(self.signature.tied_inputs) + len(self.signature.tied_outputs)
        for rows in self.rows.values():
            if bad := [row.dtypes for row in rows if len(row.dtypes) != width]:
                raise ValueError(f"{self.name} ties {width} ports, but has the row {bad[0]}")
        cells = {cell for rows in self.rows.values() for row in rows for cell in row.dtypes}
        if unknown := {cell.partition(":")[0] for cell in cells} - BITS.keys():
            raise ValueError(f"{self.name} has rows with the unknown dtypes {sorted(unknown)}")

    @cached_property
    def tiler_by_family(self) -> dict[str, Tiler[Any]]:
        return {family: tiler for tiler in self.tilers for family in tiler.rows}

    @cached_property
    def rows(self) -> dict[str, Sequence[Row]]:
        """The dtype rows of each covered family, in the order of their names."""
        return {name: tiler.rows[name] for name, tiler in sorted(self.tiler_by_family.items())}

    @cached_property
    def wires(self) -> list[Wire]:
        return [*dict.fromkeys(wire for tiler in self.tilers for wire in tiler.wires)]

    @cached_property
    def structs(self) -> list[Struct]:
        return [*dict.fromkeys(struct for tiler in self.tilers for struct in tiler.structs)]

    @cached_property
    def hazards(self) -> list[Hazard]:
        return [*dict.fromkeys(hazard for tiler in self.tilers for hazard in tiler.hazards)]

    @cached_property
    def private_formats(self) -> frozenset[str]:
        """The private formats that any of its tensors may have."""
        signature = self.signature
        cells = {cell for rows in self.rows.values() for row in rows for cell in row.dtypes}
        cells.update(*(port.dtypes for port in (*signature.inputs, *signature.outputs)))
        return frozenset(cell.partition(":")[2] for cell in cells if ":" in cell)

    def dtypes_of(self, port: Port, is_input: bool) -> list[str]:
        """List the dtypes that a port has on any family."""
        if port.dtypes:
            return list(port.dtypes)
        inputs, outputs = self.signature.tied_inputs, self.signature.tied_outputs
        place = inputs.index(port.name) if is_input else len(inputs) + outputs.index(port.name)
        rows = (row for tiler in self.tilers for rows in tiler.rows.values() for row in rows)
        return [*dict.fromkeys(row.dtypes[place].partition(":")[0] for row in rows if row.prebuilt)]
