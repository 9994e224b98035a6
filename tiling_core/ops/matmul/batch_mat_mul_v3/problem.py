"""BatchMatMulV3's rules, and the folding of a batch that shares one x2 into rows."""

from pathlib import Path

from tiling_core.declare import scope
from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.signature import read_rows
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.ops.matmul._product import rules
from tiling_core.ops.matmul._product.problem import BATCH_RANK, Batch, Product, pad

ROWS = read_rows(Path(__file__).with_name("rows.json"))
_MOST_RANK = BATCH_RANK + 2
_MOST_RANK_ON_A2 = 8


def check(call: Call) -> tuple[Product, Inferred]:
    rules.check_scope(call)
    x1, x2, attrs = call.inputs["x1"], call.inputs["x2"], call.attrs
    is_a2 = call.platform.arch == rules.A2_ARCH
    _check_ranks(x1, x2, is_a2)
    transposes = attrs["adj_x1"], attrs["adj_x2"]
    product = rules.read_product(call, x1.shape, transposes, hf32=attrs["enable_hf32"])
    rules.check_inferred_dtype(call, product)
    batch = rules.broadcast_batch(call)
    faults = _batch_faults(x1, x2, batch, is_a2)
    faults += rules.length_faults(call, product, "adj_x2", empty_k=not is_a2)
    if faults := faults + rules.bias_faults(call, product):
        raise refusal(*faults)
    if batch.y == 0:
        raise scope.unbuilt(
            "/inputs/x2/shape" if batch.x1 else "/inputs/x1/shape", "the batch is 0"
        )
    if product.k == 0 and product.x2_nz:
        raise scope.unbuilt("/inputs/x2/shape", "K is 0 and x2 is FRACTAL_NZ")

    y_shape = (*batch.y_axes, product.m, product.n)[-max(len(x1.shape), len(x2.shape)) :]
    bias, m = call.inputs.get("bias"), product.m
    has_own_biases = bias is not None and len(bias.shape) > 2
    if batch.x2 == 1 and not product.x1_transposed and not (is_a2 and has_own_biases):
        m, batch = m * batch.x1, Batch(folded=batch.x1)
    if bias and len(bias.shape) > 1:
        _check_bias_axes(bias, batch, y_shape, is_a2)
        batch.has_own_biases = has_own_biases
    product.m, product.batch = m, batch
    product.avoids_tensor_api = attrs["offset_x"] == rules.NO_TENSOR_API
    rules.check_covered(call, product, y_shape)
    return product, {"y": (y_shape, product.y_dtype)}


def _check_ranks(x1: Tensor, x2: Tensor, is_a2: bool) -> None:
    if 2 <= len(x1.shape) <= _MOST_RANK and 2 <= len(x2.shape) <= _MOST_RANK:
        return
    misfits = [each for each in (x1, x2) if not 2 <= len(each.shape) <= _MOST_RANK]
    if is_a2 and all(_MOST_RANK < len(each.shape) <= _MOST_RANK_ON_A2 for each in misfits):
        first = misfits[0]
        what = (
            f"{first.name} has {len(first.shape)} dimensions, and CANN ignores all but the last 6"
        )
        raise scope.unbuilt(f"{first.pointer}/shape", what)
    rule = f"have 2 to {_MOST_RANK} dimensions"
    raise refusal(*(rules.rank_fault(each, rule) for each in misfits))


def _batch_faults(x1: Tensor, x2: Tensor, batch: Batch, is_a2: bool) -> list[Fault]:
    faults = []
    if not batch.is_paired and any(
        length not in (1, whole) for length, whole in zip(batch.x2_axes, batch.y_axes, strict=True)
    ):
        message = (
            f"the batch axes of x1, {show_shape(x1.shape[:-2])}, and of x2, "
            f"{show_shape(x2.shape[:-2])}, do not broadcast: from the right, each pair must be "
            "equal or have a 1"
        )
        faults.append(Fault("/inputs/x2/shape", message))
    if not is_a2 and 0 in (batch.x1, batch.x2):
        empty = [each for each in (x1, x2) if 0 in each.shape[:-2]]
        faults += [shape_fault(each, "have no batch axis of 0") for each in empty]
    return faults


def _check_bias_axes(bias: Tensor, batch: Batch, y_shape: Shape, is_a2: bool) -> None:
    rank = len(bias.shape)
    if bias.shape[-2] != 1 or (is_a2 and rank == 2):
        forms = "[N] or [batch axes, 1, N]" if is_a2 else "[N], [1, N] or [batch axes, 1, N]"
        raise refuse(*shape_fault(bias, f"be {forms}"))
    if rank > len(y_shape):
        raise scope.unbuilt("/inputs/bias/shape", f"bias has {rank} dimensions, more than y")
    if rank == 2:
        return
    if rules.batch_axes_of(bias) != batch.y_axes:
        rule = f"be [N], or have the batch axes of y, {show_shape(y_shape[:-2])}"
        if batch.folded > 1:
            rule = "be [N]: one x2 serves the batch, which this part then takes as one matrix"
        raise refuse(*shape_fault(bias, rule))
    if not is_a2 and not batch.is_paired:
        raise refuse(*shape_fault(bias, "be [N] on this part, as x1 and x2 differ in batch axes"))


def why_not_plain_pairs(product: Product) -> str:
    """The templates that take several matrices at once find both inputs' at the same places."""
    if not product.batch.is_paired:
        return "x1 and x2 differ in their batch axes"
    return "x2 is FRACTAL_NZ" if product.x2_nz else ""


def pair_and_bias_bytes(product: Product) -> int:
    return product.pair_bytes + pad(product.n) * product.bias_bytes
