"""Every operator's vectors, written as the profiler would record them and read back."""

import pytest

from tests.corpus import accepted, cases, vector_operators
from tests.flows.recordings import ABSENT, group_of, slot
from tiling_core import tile
from tiling_core.declare.recorded import Recorded
from tiling_core.model.tensors import Tensor
from tiling_core.request.pipeline import run
from tiling_core.request.registry import all_operators, find_operator

OF_EACH = 8


def slots(ports, lists):
    tensors = (tensor for port in ports for tensor in lists.get(port.name, [None]))
    return [slot(t.dtype, *t.shape, format=t.format) if t else ABSENT for t in tensors]


def as_lists(firsts, lists):
    return {name: [tensor] for name, tensor in firsts.items()} | lists


def outputs_of(tiling):
    if tiling.call.outputs:
        return as_lists(tiling.call.outputs, tiling.call.output_lists)
    return {
        name: [Tensor("", *each) for each in (made if isinstance(made, list) else [made])]
        for name, made in tiling.inferred.items()
    }


def recordable(name):
    """A profile loses a platform's overrides, a shape from its first zero, and a ninth axis."""
    op = find_operator(name)
    for case in accepted(cases(name)):
        if isinstance(case["request"]["platform"], str):
            tiling = run(op, case["request"])
            inputs, outputs = as_lists(tiling.call.inputs, tiling.call.lists), outputs_of(tiling)
            shapes = [t.shape for side in (inputs, outputs) for ts in side.values() for t in ts]
            if all(0 not in shape and len(shape) <= 8 for shape in shapes):
                sides = slots(op.signature.inputs, inputs), slots(op.signature.outputs, outputs)
                yield case, tiling, sides


@pytest.mark.parametrize("name", vector_operators())
def test_what_is_tiled_with_nothing_assumed_is_the_real_launch(name):
    for _, (case, tiling, sides) in zip(range(OF_EACH), recordable(name), strict=False):
        group = group_of(tiling.call.platform.name, name, *sides, block_dim="N/A")
        if group["status"] != "tiled":
            assert group["reason"], case["id"]
            continue
        figures, again = (group["tiling_key"], group["block_dim"]), tile(name, **group["request"])
        assert (again.tiling_key, again.block_dim) == figures, case["id"]
        if not group["assumed"] and not tiling.call.warnings:
            launch = tiling.launch
            assert figures == (launch.key and launch.key[0], launch.block_dim), case["id"]


def test_rules_propose_only_what_their_operator_takes():
    for op in (op for op in all_operators() if op.deduce):
        signature, tiling = op.signature, run(op, next(iter(op.examples.values())))
        recorded = Recorded(as_lists(tiling.call.inputs, tiling.call.lists), outputs_of(tiling))
        proposed = {name for rule in op.deduce for each in rule(recorded) for name in each}
        constants = {port.name for port in signature.inputs if port.reads_value}
        assert proposed, op.name
        assert proposed <= constants | signature.attrs_by_name.keys(), op.name
