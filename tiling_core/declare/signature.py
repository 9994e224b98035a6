"""What an operator takes: its tensors and attributes, and the dtypes that it has kernels for."""

import json
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tiling_core.model.arith import f32

AttrType = Literal["int", "float", "bool", "string", "list_int", "list_float", "list_bool"]


@dataclass(frozen=True, slots=True)
class Port:
    """An input or an output; with `many`, a list of tensors of one dtype and format.

    A port with `dtypes` may have any of them, whatever the other tensors have. The ports without
    are tied together by the dtype rows, where an absent one matches anything. `reads_value` tells
    users that the tiler may read the content; the operator's own check asks for it.

    With `empty_is_absent`, one tensor of shape [0] counts toward the row and is then dropped.
    Without `any_storage`, an unusual `storage_shape` is not covered.
    """

    name: str
    meaning: str
    _: KW_ONLY
    required: bool = True
    many: bool = False
    dtypes: tuple[str, ...] = ()
    reads_value: bool = False
    empty_is_absent: bool = False
    any_storage: bool = False


class Attr(NamedTuple):
    """An attribute; one without a default is required. Any value but `choices` is refused."""

    name: str
    type: AttrType
    meaning: str
    default: Any = None
    choices: tuple[str | int, ...] = ()


class Row(NamedTuple):
    """The dtypes of one kernel: tied inputs, then tied outputs. `facts` is the operator's own.

    A tensor in a private format reads "int8:FRACTAL_NZ".
    """

    dtypes: tuple[str, ...]
    facts: Any = None
    prebuilt: bool = True


def read_rows(path: Path) -> dict[str, list[Row]]:
    """Read a long table by family: {"Ascend910B Ascend910_93": ["float16 float32", ...]}."""
    table: dict[str, list[str]] = json.loads(path.read_bytes())
    return {
        family: [Row(tuple(line.split())) for line in lines]
        for families, lines in table.items()
        for family in families.split()
    }


@dataclass(frozen=True)
class Signature:
    """`other_formats` is the code of the refusal for a private format that no row has."""

    inputs: Sequence[Port]
    outputs: Sequence[Port]
    attrs: Sequence[Attr] = ()
    _: KW_ONLY
    other_formats: Literal["not_covered", "no_kernel"] = "not_covered"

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
        return {attr.name: _as_read(attr) for attr in self.attrs if attr.default is not None}

    @cached_property
    def required_inputs(self) -> frozenset[str]:
        return frozenset(port.name for port in self.inputs if port.required)

    @cached_property
    def droppable_inputs(self) -> tuple[str, ...]:
        return tuple(port.name for port in self.inputs if port.empty_is_absent)

    @cached_property
    def tied_inputs(self) -> tuple[str, ...]:
        return tuple(port.name for port in self.inputs if not port.dtypes)

    @cached_property
    def tied_outputs(self) -> tuple[str, ...]:
        return tuple(port.name for port in self.outputs if not port.dtypes)


def _as_read(attr: Attr) -> Any:
    if attr.type == "list_float":
        return [f32(item) for item in attr.default]
    return f32(attr.default) if attr.type == "float" else attr.default
