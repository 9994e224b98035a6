"""A request as an operator's check receives it."""

from collections.abc import Mapping, Sequence
from typing import Any

from tiling_core.declare.signature import Row
from tiling_core.model.errors import Fault, refuse
from tiling_core.model.hazards import WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import Shape, Tensor

# The shape and dtype of each output, by name; for a list, of each of its tensors.
Inferred = Mapping[str, tuple[Shape, str] | list[tuple[Shape, str]]]


class Call:
    """A request that fits its operator's signature, with every name resolved.

    `inputs` holds the tensors that are present, and `outputs` is None unless the request gave
    them. Of a list they hold the first tensor; `lists` and `output_lists` hold all. `attrs` has the
    defaults filled in and floats rounded to binary32. `rows` are the dtype rows that match, in
    declared order. A check adds its warnings to `warnings`. `dropped` names the inputs that were
    given as empty, and so count as absent.

    `faults` is empty unless the tiler `checks_past_faults`. Then a tensor or attribute that could
    not be read is absent and its pointer is in `unread`, and `rows` may be empty.
    """

    def __init__(self, op: str, platform: Platform, attrs: dict[str, Any]) -> None:
        self.op, self.platform, self.attrs = op, platform, attrs
        self.deterministic = False
        self.inputs: dict[str, Tensor] = {}
        self.lists: dict[str, list[Tensor]] = {}
        self.outputs: dict[str, Tensor] | None = None
        self.output_lists: dict[str, list[Tensor]] = {}
        self.rows: Sequence[Row] = ()
        self.warnings: list[WarningItem] = []
        self.faults: list[Fault] = []
        self.unread: set[str] = set()
        self.dropped: tuple[str, ...] = ()

    def copy(self) -> "Call":
        """Copy a sound call, so that a check may change the copy's dicts and lists."""
        copy = Call(self.op, self.platform, self.attrs.copy())
        copy.deterministic, copy.rows, copy.dropped = self.deterministic, self.rows, self.dropped
        copy.inputs, copy.lists = self.inputs.copy(), self.lists.copy()
        if self.outputs is not None:
            copy.outputs, copy.output_lists = self.outputs.copy(), self.output_lists.copy()
        copy.warnings += self.warnings
        return copy

    @property
    def given_output(self) -> Tensor | None:
        """The output of an operator that has just one, if the request gave it."""
        return next(iter(self.outputs.values())) if self.outputs else None

    def content(self, name: str) -> Sequence[Any]:
        """Give the value of an input that the tiler reads, or refuse the request."""
        tensor = self.inputs[name]
        if tensor.value is None:
            message = f'the tiler reads the content of {name}, so add "value" to this tensor'
            raise refuse(f"{tensor.pointer}/value", message)
        return tensor.value
