"""A request in a few lines, so that an explanation says what it explains."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from tiling_core.declare.examples import Request
from tiling_core.declare.operator import Operator
from tiling_core.model.formats import ND
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import quote
from tiling_core.request.resolve import resolve

_SHOWN_RUNS = 4


def state_request(op: Operator, request: Request) -> list[str]:
    """Give a line for the platform, one for each tensor or list, and one for the attributes."""
    # A tiling's own call has been through the operator's check, which may change it.
    call = resolve(op, request)
    platform = request["platform"]
    overrides = _settings(platform, without="name") if isinstance(platform, Mapping) else ""
    settings = {**(request.get("attrs") or {}), "deterministic": call.deterministic or None}
    entries = [
        ("platform", f"{call.platform.name} with {overrides}" if overrides else call.platform.name),
        *_ports(call.inputs, call.lists, request.get("inputs") or {}),
        *_ports(call.outputs or {}, call.output_lists, request.get("outputs") or {}),
        ("attributes", _settings(settings)),
    ]
    return [f"{name}: {text}" for name, text in entries if text]


def _settings(given: Mapping[str, object], without: str = "") -> str:
    return ", ".join(
        f"{name} = {quote(value)}"
        for name, value in given.items()
        if value is not None and name != without
    )


def _ports(
    tensors: Mapping[str, Tensor],
    lists: Mapping[str, Sequence[Tensor]],
    given: Mapping[str, object],
) -> Iterator[tuple[str, str]]:
    for name, first in tensors.items():
        kind = first.dtype if first.format == ND else f"{first.dtype} {first.format}"
        text = f"{kind} {_shapes(lists.get(name, [first]))}"
        written = given.get(name)
        if isinstance(written, Mapping) and written.get("value") is not None:
            text += f" = {quote(written['value'])}"
        yield name, text


def _shapes(tensors: Sequence[Tensor]) -> str:
    """Give "[8, 4], 3 of [2, 4]", and past a few runs only how many tensors there are."""
    runs = [(shape, len([*run])) for shape, run in groupby(map(_shape, tensors))]
    shown = [f"{count} of {shape}" if count > 1 else shape for shape, count in runs[:_SHOWN_RUNS]]
    if len(runs) > _SHOWN_RUNS:
        shown.append(f"... ({len(tensors)} tensors)")
    return ", ".join(shown)


def _shape(tensor: Tensor) -> str:
    shape, storage = show_shape(tensor.shape), tensor.unusual_storage
    return shape if storage is None else f"{shape} stored as {show_shape(storage)}"
