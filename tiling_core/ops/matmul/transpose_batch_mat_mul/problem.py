"""TransposeBatchMatMul's rules on every chip, and the respreading that both tilers use."""

from dataclasses import dataclass
from pathlib import Path

from tiling_core.declare import scope
from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.signature import read_rows
from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import ceil_div, round_up
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.tensors import Shape, show_shape
from tiling_core.model.wording import listed, quote
from tiling_core.ops.matmul._product import rules
from tiling_core.ops.matmul._product.buffers import Block, longest_k
from tiling_core.ops.matmul._product.problem import FRACTAL, Batch, BatchAxes, Product
from tiling_core.ops.matmul._product.spread import axis_of, spread

ROWS = read_rows(Path(__file__).with_name("rows.json"))

IN_ORDER, ROWS_FIRST, TRANSPOSED = [0, 1, 2], [1, 0, 2], [0, 2, 1]
_PERMUTATIONS = {
    "perm_x1": {"[B, M, K]": IN_ORDER, "[M, B, K]": ROWS_FIRST},
    "perm_x2": {"[B, K, N]": IN_ORDER, "[B, N, K]": TRANSPOSED},
    "perm_y": {"[M, B, N]": ROWS_FIRST},
}


@dataclass(slots=True)
class Problem:
    """With `has_rows_first`, x1 is [M, B, K]. y's batch is cut into `batch_pieces`."""

    product: Product
    has_rows_first: bool
    batch_pieces: int


def check(call: Call) -> tuple[Problem, Inferred]:
    rules.check_scope(call)
    _check_layouts(call)
    x1, attrs = call.inputs["x1"], call.attrs
    has_rows_first, has_scale = attrs["perm_x1"] == ROWS_FIRST, "scale" in call.inputs
    count, m, k = x1.shape
    if has_rows_first:
        count, m = m, count
    y_dtype, transposes = "int8" if has_scale else x1.dtype, (False, attrs["perm_x2"] != IN_ORDER)
    product = rules.read_product(
        call, (m, k), transposes, hf32=attrs["enable_hf32"], y_dtype=y_dtype
    )
    axes = BatchAxes(1, 1, 1, count)
    product.batch, product.has_scale = Batch(count, count, count, axes, axes, axes), has_scale
    _check_scope(call, product)
    faults = rules.length_faults(call, product, "perm_x2") + _batch_faults(call, count)
    if faults := faults + _scale_faults(call, product) + _bias_faults(call, product):
        raise refusal(*faults)
    rules.check_inferred_dtype(call, product)
    if product.y_dtype != y_dtype:
        what = f"y is given as {product.y_dtype}, but is int8 exactly where there is a scale"
        raise scope.unbuilt("/outputs/y/dtype", what)
    problem = Problem(product, has_rows_first, attrs["batch_split_factor"])
    y_shape = _y_shape(problem)
    rules.check_covered(call, product, y_shape)
    return problem, {"y": (y_shape, y_dtype)}


def _check_layouts(call: Call) -> None:
    inputs = call.inputs["x1"], call.inputs["x2"]
    faults = [
        rules.rank_fault(each, "have 3 dimensions") for each in inputs if len(each.shape) != 3
    ]
    for name, layouts in _PERMUTATIONS.items():
        if [*call.attrs[name]] not in layouts.values():
            choices = listed(f"{order} for {layout}" for layout, order in layouts.items())
            message = f"{name} is {quote(call.attrs[name])}, but must be {choices}"
            faults.append(Fault(f"/attrs/{name}", message))
    if faults:
        raise refusal(*faults)


def _check_scope(call: Call, product: Product) -> None:
    is_a2 = call.platform.arch == rules.A2_ARCH
    for tensor in (call.inputs["x1"], call.inputs["x2"]):
        if 0 in tensor.shape and (is_a2 or product.batch.y == 0):
            what = f"{tensor.name} {show_shape(tensor.shape)} is empty"
            raise scope.unbuilt(f"{tensor.pointer}/shape", what)
    if is_a2 and product.has_scale and product.bias_bytes:
        raise scope.unbuilt("/inputs/bias", "a bias is given together with a scale")


def _batch_faults(call: Call, count: int) -> list[Fault]:
    x2, pieces, faults = call.inputs["x2"], call.attrs["batch_split_factor"], []
    if x2.shape[0] != count:
        faults.append(shape_fault(x2, f"start with x1's batch, which by perm_x1 is {count}"))
    if pieces < 1 or count % pieces:
        message = f"batch_split_factor is {pieces}, but must be a positive divisor of B, {count}"
        faults.append(Fault("/attrs/batch_split_factor", message))
    return faults


def _scale_faults(call: Call, product: Product) -> list[Fault]:
    scale, columns, faults = call.inputs.get("scale"), product.batch.y * product.n, []
    if scale is None:
        return []
    if scale.shape != (columns,):
        faults.append(shape_fault(scale, f"be [B x N], which is [{columns}]"))
    if product.dtype != "float16":
        message = f"a scale needs float16 inputs, but they are {product.dtype}"
        faults.append(Fault("/inputs/scale", message))
    if (pieces := call.attrs["batch_split_factor"]) != 1:
        faults.append(Fault("/inputs/scale", f"a scale needs batch_split_factor 1, not {pieces}"))
    return faults


def _bias_faults(call: Call, product: Product) -> list[Fault]:
    if product.bias_bytes and call.platform.arch != rules.A2_ARCH:
        message = f"{call.op} takes no bias on {call.platform.name}; leave it out"
        return [Fault("/inputs/bias", message)]
    return rules.bias_faults(call, product)


def _y_shape(problem: Problem) -> Shape:
    product, pieces = problem.product, problem.batch_pieces
    if product.has_scale:
        return product.m, 1, product.batch.y * product.n
    if pieces > 1:
        return pieces, product.m, product.batch.y // pieces * product.n
    return product.m, product.batch.y, product.n


def respread(product: Product, block: Block) -> Block:
    """Shrink a block so that each matrix has about one for each of its share of the cores."""
    cores, line = product.cores // product.batch.y, product.elements_in(LINE_BYTES)
    column_grain, k_grain = (FRACTAL, line) if product.x2_transposed else (line, FRACTAL)
    most_down, most_across = ceil_div(product.m, FRACTAL), ceil_div(product.n, column_grain)
    if most_down * most_across < cores and not product.x2_transposed:
        return block
    rows, columns = axis_of(product.m, FRACTAL, block.m), axis_of(product.n, column_grain, block.n)
    keeps_rows = most_down <= most_across if product.x2_transposed else most_down < most_across
    height, width = spread(rows, columns, cores, keeps_rows=keeps_rows)
    k = longest_k(product, height, width, k_grain)
    return Block(height, width, min(round_up(product.k, k_grain), k)) if k else block
