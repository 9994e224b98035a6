"""A request as an operator's check receives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tiling_core.declare.signature import Row
from tiling_core.model.errors import Fault, refuse
from tiling_core.model.hazards import WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import Shape, Tensor

# The shape and dtype of each output, by name; for a list, of each of its tensors.
Inferred = Mapping[str, tuple[Shape, str] | list[tuple[Shape, str]]]


@dataclass(slots=True)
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

    op: str
    platform: Platform
    attrs: dict[str, Any]
    deterministic: bool = False
    inputs: dict[str, Tensor] = field(default_factory=dict)
    lists: dict[str, list[Tensor]] = field(default_factory=dict)
    outputs: dict[str, Tensor] | None = None
    output_lists: dict[str, list[Tensor]] = field(default_factory=dict)
    rows: Sequence[Row] = ()
    warnings: list[WarningItem] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)
    dropped: tuple[str, ...] = ()

    def copy(self) -> "Call":
        """Copy a sound call, so that a check may change the copy's dicts and lists."""
        return Call(
            op=self.op,
            platform=self.platform,
            attrs=self.attrs.copy(),
            deterministic=self.deterministic,
            inputs=self.inputs.copy(),
            lists=self.lists.copy(),
            outputs=None if self.outputs is None else self.outputs.copy(),
            output_lists=self.output_lists.copy(),
            rows=self.rows,
            warnings=self.warnings.copy(),
        )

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
