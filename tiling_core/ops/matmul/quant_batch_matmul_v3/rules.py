"""From a call to a problem: the rules, and what is covered."""

from collections.abc import Iterator

from tiling_core.declare import scope
from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.model.arith import KIB
from tiling_core.model.dtypes import BITS, BYTES, CODES
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.formats import FRACTAL_NZ
from tiling_core.model.platforms import all_platforms
from tiling_core.model.tensors import Shape, show_shape
from tiling_core.model.wording import listed
from tiling_core.ops.matmul._product.problem import BATCH_RANK, Batch, Product
from tiling_core.ops.matmul._product.rules import (
    broadcast_batch,
    check_covered,
    length_faults,
    rank_fault,
    read_product,
)
from tiling_core.ops.matmul.quant_batch_matmul_v3.problem import PACKED_SCALES, Problem
from tiling_core.wire.scalars import INT32

_DTYPES = {CODES[dtype]: dtype for dtype in ("float32", "float16", "int8", "int32", "bfloat16")}
_INTEGERS = ("int8", "int32")
_COVERED_ROWS = 2**24


def check(call: Call) -> tuple[Problem, Inferred]:
    y_dtype = _y_dtype(call)
    _check_scope(call)
    if faults := [*_dtype_faults(call, y_dtype), *_rank_faults(call)]:
        raise refusal(*faults)
    transposes = call.attrs["transpose_x1"], call.attrs["transpose_x2"]
    product = read_product(call, call.inputs["x1"].shape, transposes, hf32=False, y_dtype=y_dtype)
    if faults := [*length_faults(call, product, "transpose_x2"), *_matrix_faults(call, product)]:
        raise refusal(*faults)
    batch = _batch(call)
    rank = max(len(call.inputs[name].shape) for name in ("x1", "x2"))
    y_shape = (*batch.y_axes, product.m, product.n)[-rank:]
    product.batch = batch
    problem = _problem(call, product)
    if faults := [*_scale_faults(call, problem), *_bias_faults(call, problem, y_shape)]:
        raise refusal(*faults)
    _check_sizes_covered(call, problem.product, y_shape)
    return _folded(call, problem), {"y": (y_shape, y_dtype)}


def _y_dtype(call: Call) -> str:
    if y := call.given_output:
        return y.dtype
    code = call.attrs["dtype"]
    y_dtype = _DTYPES.get(code, "int8")
    if any(row.dtypes[-1] == y_dtype for row in call.rows):
        return y_dtype
    cells = listed((f"{name} {tensor.cell}" for name, tensor in call.inputs.items()), "and")
    codes = sorted({CODES[row.dtypes[-1]] for row in call.rows})
    message = (
        f"dtype is {code}, so y is {y_dtype}, but with {cells}, CANN's open source has a kernel "
        f"only for dtype {listed(f'{other} ({_DTYPES[other]})' for other in codes)}"
    )
    raise refuse("/attrs/dtype", message, codes, "no_kernel")


def _is_float8(call: Call) -> bool:
    return call.inputs["x1"].dtype != "int8"


def _check_scope(call: Call) -> None:
    x1, scale, per_token = (
        call.inputs["x1"],
        call.inputs["scale"],
        call.inputs.get("pertoken_scale"),
    )
    if BITS[x1.dtype] != 8:
        raise scope.unbuilt("/inputs/x1/dtype", f"x1 is {x1.dtype}, not an 8-bit dtype")
    if scale.dtype == "float8_e8m0":
        raise scope.unbuilt("/inputs/scale/dtype", "scale is float8_e8m0, for an MX format")
    if per_token and len(per_token.shape) > 1 and _is_float8(call):
        what = f"pertoken_scale is {show_shape(per_token.shape)}, with a scale for each block"
        raise scope.unbuilt("/inputs/pertoken_scale/shape", what)
    if call.attrs["group_size"]:
        raise scope.unbuilt("/attrs/group_size", f"group_size is {call.attrs['group_size']}, not 0")
    scope.check_core_limits(call.platform, cubes=64)
    scope.check_ub_range(call.platform, 128 * KIB, all_platforms()[call.platform.name].ub_bytes)


def _dtype_faults(call: Call, y_dtype: str) -> Iterator[Fault]:
    x1, x2, scale = call.inputs["x1"], call.inputs["x2"], call.inputs["scale"]
    has_per_token, is_packed = "pertoken_scale" in call.inputs, scale.dtype in PACKED_SCALES
    if has_per_token and (is_packed or y_dtype in _INTEGERS):
        message = (
            f"pertoken_scale needs a floating scale and a floating y, but scale is {scale.dtype} "
            f"and y is {y_dtype}"
        )
        yield Fault("/inputs/pertoken_scale", message)
    if not (has_per_token or is_packed) and (_is_float8(call) or y_dtype == "float16"):
        message = (
            f"scale is {scale.dtype}, but without pertoken_scale, inputs of {x1.dtype} and a y of "
            f"{y_dtype} need one packed as {listed(PACKED_SCALES)}; pack it, or add pertoken_scale"
        )
        yield Fault("/inputs/scale/dtype", message, PACKED_SCALES)
    is_limited = _is_float8(call) and x2.format == FRACTAL_NZ
    if is_limited and (has_per_token or "float8_e5m2" in (x1.dtype, x2.dtype)):
        message = (
            f"x2 is {x2.dtype} in FRACTAL_NZ, but 8-bit floats in that format go with neither "
            "pertoken_scale nor an input of float8_e5m2; give x2 in ND"
        )
        yield Fault("/inputs/x2/format", message)


def _rank_faults(call: Call) -> Iterator[Fault]:
    for tensor in (call.inputs["x1"], call.inputs["x2"]):
        if not 2 <= len(tensor.shape) <= BATCH_RANK + 2:
            yield rank_fault(tensor, f"have 2 to {BATCH_RANK + 2} dimensions")
        elif min(tensor.shape) < 1 or max(tensor.shape) > INT32.high:
            yield shape_fault(tensor, "have dimensions from 1 to 2^31 - 1")


def _matrix_faults(call: Call, product: Product) -> Iterator[Fault]:
    x1, x2 = call.inputs["x1"], call.inputs["x2"]
    pairs = zip(x1.shape[-3::-1], x2.shape[-3::-1], strict=False)
    if any(one != other and 1 not in (one, other) for one, other in pairs):
        rule = f"have batch dimensions that broadcast with those of x1 {show_shape(x1.shape)}"
        yield shape_fault(x2, rule)
    if product.x2_nz and 1 in x2.shape[-2:]:
        yield shape_fault(x2, "have a K and an N above 1 in FRACTAL_NZ")


def _batch(call: Call) -> Batch:
    batch, bias = broadcast_batch(call), call.inputs.get("bias")
    has_own_biases = bias is not None and len(bias.shape) == 3 and batch.y > 1
    batch.has_own_biases = has_own_biases
    return batch


def _problem(call: Call, product: Product) -> Problem:
    scale, per_token = call.inputs["scale"], call.inputs.get("pertoken_scale")
    scales_x1 = per_token is not None and per_token.shape == (1,) and _is_float8(call)
    scales_rows, scales_columns = per_token is not None and not scales_x1, scale.shape != (1,)
    uses_vectors = (
        scale.dtype not in PACKED_SCALES
        and product.y_dtype != "int32"
        and (scales_rows or scales_columns or product.bias_dtype not in (None, "int32"))
    )
    return Problem(
        product, BYTES[scale.dtype], scales_columns, scales_rows, scales_x1, uses_vectors
    )


def _scale_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    product, inputs = problem.product, call.inputs
    for name in ("scale", "offset"):
        if name in inputs and inputs[name].shape not in ((1,), (product.n,)):
            yield shape_fault(inputs[name], f"be [1], or [{product.n}] for a number a column")
    if "offset" in inputs and product.y_dtype != "int8":
        yield Fault("/inputs/offset", f"offset shifts a y of int8, but y is {product.y_dtype}")
    if problem.scales_rows and inputs["pertoken_scale"].shape != (product.m,):
        single = ", or [1]" if _is_float8(call) else ""
        rule = f"be [{product.m}], with a number for each row of one matrix{single}"
        yield shape_fault(inputs["pertoken_scale"], rule)
    if problem.uses_vectors and not product.has_two_vectors_a_cube:
        message = (
            f"aic_cores is {product.cores} and aiv_cores {product.chip.aiv_cores}, but vector "
            "cores apply these scales, and that takes two for each cube core"
        )
        yield Fault("/platform", message)


def _bias_faults(call: Call, problem: Problem, y_shape: Shape) -> Iterator[Fault]:
    product, bias = problem.product, call.inputs.get("bias")
    if bias is None:
        return
    shapes: list[Shape] = [(product.n,)]
    if len(y_shape) == 3:
        shapes.append((product.batch.y, 1, product.n))
    if bias.shape not in shapes:
        yield shape_fault(bias, f"be {listed(map(show_shape, shapes))}")
    if problem.scales_x1 and problem.scales_columns and product.m > 1:
        message = (
            "bias does not go with one scale for x1 and one for each column of x2; give "
            f"pertoken_scale as [{product.m}]"
        )
        yield Fault("/inputs/bias", message)


def _check_sizes_covered(call: Call, product: Product, y_shape: Shape) -> None:
    check_covered(call, product, y_shape)
    if (rows := product.batch.y * product.m) > _COVERED_ROWS:
        raise scope.unbuilt("/inputs/x1/shape", f"y has {rows} rows in all, above 2^24")


def _folded(call: Call, problem: Problem) -> Problem:
    """Matrices that share one x2 become the rows of one, unless something tells them apart."""
    product, bias = problem.product, call.inputs.get("bias")
    matrices = product.batch.y
    if matrices == 1 or len(call.inputs["x2"].shape) > 2:
        return problem
    if product.x1_transposed or problem.scales_rows or (bias and len(bias.shape) == 3):
        return problem
    product.m, product.batch = matrices * product.m, Batch(folded=matrices)
    return problem
