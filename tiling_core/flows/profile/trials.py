"""Trying the requests that a recorded launch could have been."""

import math
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import islice, product
from typing import Any, NamedTuple

from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import Assumed, Candidate, Recorded, without_ones
from tiling_core.declare.signature import Port
from tiling_core.flows.profile.slots import Placement, as_recorded
from tiling_core.model.errors import TilingError
from tiling_core.model.formats import ND
from tiling_core.model.pacing import checkpoint
from tiling_core.model.tensors import Shape, Tensor
from tiling_core.request.pipeline import Tiling, run

MOST_TRIALS = 256

_SOME_FLOAT = Assumed(1.0)


class Fit(IntEnum):
    """How well the outputs that a request infers agree with the recorded ones, best first."""

    EXACT = 0
    BUT_FOR_ONES = 1
    OTHER_SHAPES = 2
    REFUSED = 3


class Trial(NamedTuple):
    placement: Placement
    candidate: Candidate
    request: dict[str, Any]
    outcome: Tiling | TilingError
    fit: Fit


class Launch(NamedTuple):
    """What is known before any trial."""

    op: Operator
    platform: str
    placements: Sequence[Placement]
    outputs: Placement

    @property
    def has_all_outputs(self) -> bool:
        ports = self.op.signature.outputs
        return all(port.name in self.outputs.tensors for port in ports if port.required)

    def trials(self) -> Iterator[Trial]:
        """Try what the operator's rules propose."""
        for placement in self.placements:
            for candidate in self._candidates(placement):
                yield self._try(placement, candidate)

    def variations(self, trial: Trial) -> Iterator[Trial]:
        """Try each other value of one attribute at a time, of those that have few values."""
        for attr in self.op.signature.attrs:
            values = (False, True) if attr.type == "bool" else attr.choices
            for value in values:
                if attr.name not in trial.candidate and value != attr.default:
                    yield self._try(trial.placement, {**trial.candidate, attr.name: Assumed(value)})

    def _candidates(self, placement: Placement) -> Iterator[Candidate]:
        """A rule that proposes nothing leaves its names to the defaults."""
        attrs, recorded = self.op.signature.attrs, Recorded(placement.tensors, self.outputs.tensors)
        floats = {a.name: _SOME_FLOAT for a in attrs if a.type == "float" and a.default is None}
        proposals = []
        for rule in self.op.deduce if recorded.outputs else ():
            possible = (each for each in rule(recorded) if _fills_its_tensors(each, placement))
            proposals.append([*islice(possible, MOST_TRIALS)] or [{}])
        for mix in product(*proposals):
            yield floats | {name: value for each in mix for name, value in each.items()}

    def _try(self, placement: Placement, candidate: Candidate) -> Trial:
        checkpoint()
        request = self._request(placement, candidate)
        try:
            tiling = run(self.op, request)
        except TilingError as error:
            return Trial(placement, candidate, request, error, Fit.REFUSED)
        return Trial(placement, candidate, request, tiling, _fit(tiling, self.outputs))

    def _request(self, placement: Placement, candidate: Candidate) -> dict[str, Any]:
        signature = self.op.signature
        inputs = _as_fields(placement, signature.input_ports)
        request: dict[str, Any] = {"platform": self.platform, "inputs": inputs}
        if self.outputs.tensors and self.has_all_outputs:
            request["outputs"] = _as_fields(self.outputs, signature.output_ports)
        for name, proposed in candidate.items():
            value = plain(proposed)
            if name in signature.attrs_by_name:
                request.setdefault("attrs", {})[name] = value
            elif name in inputs:
                inputs[name] |= {"value": value} | ({"shape": [0]} if value == [] else {})
        return request


def plain(proposed: Any) -> Any:
    return proposed.value if isinstance(proposed, Assumed) else proposed


def _fills_its_tensors(candidate: Candidate, placement: Placement) -> bool:
    for name in candidate.keys() & placement.tensors.keys():
        value, shape = plain(candidate[name]), placement.tensors[name][0].shape
        count = len(value) if isinstance(value, list) else 1
        # An empty tensor is recorded as a scalar is.
        if count != math.prod(shape) and (count or shape):
            return False
    return True


def _as_fields(placement: Placement, ports: Mapping[str, tuple[Port, str]]) -> dict[str, Any]:
    return {
        name: [*map(_tensor_fields, tensors)] if ports[name][0].many else _tensor_fields(tensors[0])
        for name, tensors in placement.tensors.items()
    }


def _tensor_fields(tensor: Tensor) -> dict[str, Any]:
    fields: dict[str, Any] = {"shape": [*tensor.shape], "dtype": tensor.dtype}
    if tensor.format != ND:
        fields["format"] = tensor.format
    if tensor.unusual_storage:
        fields["storage_shape"] = [*tensor.unusual_storage]
    return fields


def _fit(tiling: Tiling, outputs: Placement) -> Fit:
    if tiling.inferred is None:
        return Fit.OTHER_SHAPES
    worst = Fit.EXACT
    for place, (name, tensors) in enumerate(outputs.tensors.items()):
        # An output that a mode does not write is often recorded with no shape.
        if name not in tiling.inferred or (place and not tensors[0].shape):
            continue
        inferred = tiling.inferred[name]
        shapes = [shape for shape, _ in (inferred if isinstance(inferred, list) else [inferred])]
        if len(shapes) != len(tensors):
            return Fit.OTHER_SHAPES
        worst = max(worst, *map(_fit_of_shape, shapes, tensors))
    return worst


def _fit_of_shape(inferred: Shape, recorded: Tensor) -> Fit:
    """A framework may hand the kernel a view of the output with more or fewer axes of length 1."""
    if recorded.shape in (inferred, as_recorded(inferred)):
        return Fit.EXACT
    is_view = without_ones(inferred) == without_ones(recorded.shape)
    return Fit.BUT_FOR_ONES if is_view else Fit.OTHER_SHAPES
