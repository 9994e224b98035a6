"""What an operator takes: its tensors, its attributes, and the dtypes that it has kernels for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from tiling_core.model.arith import f32

AttrType = Literal["int", "float", "bool", "string", "list_int"]


class Port(NamedTuple):
    """An input or an output.

    A port with `dtypes` may have any of them, whatever the other tensors have. The ports without
    are tied together by the dtype rows, and must be required. `reads_value` tells users that the
    tiler may read the content; the operator's own check asks for it.
    """

    name: str
    meaning: str
    required: bool = True
    dtypes: tuple[str, ...] = ()
    reads_value: bool = False


class Attr(NamedTuple):
    """An attribute; one without a default is required. Any value but `choices` is refused."""

    name: str
    type: AttrType
    meaning: str
    default: Any = None
    choices: tuple[str | int, ...] = ()


class Row(NamedTuple):
    """The dtypes of one kernel: tied inputs, then tied outputs. `facts` is the operator's own."""

    dtypes: tuple[str, ...]
    facts: Any = None
    prebuilt: bool = True


@dataclass(frozen=True)
class Signature:
    """`rows` is by family. Upstream also runs on the `uncovered` families, with other tilers."""

    inputs: Sequence[Port]
    outputs: Sequence[Port]
    rows: Mapping[str, Sequence[Row]]
    attrs: Sequence[Attr] = ()
    uncovered: Sequence[str] = field(default=(), kw_only=True)

    @cached_property
    def input_ports(self) -> dict[str, tuple[Port, str]]:
        """Each input by name, with its pointer."""
        return {port.name: (port, f"/inputs/{port.name}") for port in self.inputs}

    @cached_property
    def output_ports(self) -> dict[str, tuple[Port, str]]:
        return {port.name: (port, f"/outputs/{port.name}") for port in self.outputs}

    @cached_property
    def attrs_by_name(self) -> dict[str, tuple[Attr, str]]:
        return {attr.name: (attr, f"/attrs/{attr.name}") for attr in self.attrs}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return {
            attr.name: f32(attr.default) if attr.type == "float" else attr.default
            for attr in self.attrs
            if attr.default is not None
        }

    @cached_property
    def required_inputs(self) -> tuple[str, ...]:
        return tuple(port.name for port in self.inputs if port.required)

    @cached_property
    def tied_inputs(self) -> tuple[str, ...]:
        return tuple(port.name for port in self.inputs if not port.dtypes)

    @cached_property
    def tied_outputs(self) -> tuple[str, ...]:
        return tuple(port.name for port in self.outputs if not port.dtypes)

    @cached_property
    def rows_by_dtypes(self) -> dict[str, dict[tuple[str, ...], list[Row]]]:
        """For each family, its rows by all their dtypes and by those of the inputs alone."""
        index: dict[str, dict[tuple[str, ...], list[Row]]] = {}
        for family, rows in self.rows.items():
            index[family] = {}
            for row in rows:
                for dtypes in {row.dtypes, row.dtypes[: len(self.tied_inputs)]}:
                    index[family].setdefault(dtypes, []).append(row)
        return index
