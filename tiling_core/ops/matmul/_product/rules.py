"""Reading a call as a product: the rules and the scope that the operators have in common."""

import math

from tiling_core.declare import scope
from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.signature import Attr, Port
from tiling_core.model.arith import KIB
from tiling_core.model.errors import Fault, refuse
from tiling_core.model.formats import FRACTAL_NZ, usual_storage
from tiling_core.model.platforms import ASCEND_310P, KIRIN, all_platforms
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import listed
from tiling_core.ops.matmul._product.problem import BATCH_RANK, Batch, BatchAxes, Product

A2_ARCH = 2201
UNBUILT_FAMILIES = (ASCEND_310P, *KIRIN)
# The offset_x that keeps Ascend950 off its tensor API.
NO_TENSOR_API = 128

OFFSET_W = Port("offset_w", "not covered; leave it out", required=False)
OFFSET_X = Attr("offset_x", "int", "128 keeps Ascend950 off its tensor API; others do nothing", 0)
ENABLE_HF32 = Attr("enable_hf32", "bool", "multiply float32 as HF32, which is faster", False)

_LONGEST = 2**31 - 1
_COVERED_SIDE, _COVERED_K, _COVERED_ELEMENTS = 2**24, 2**20, 2**37


def check_scope(call: Call) -> None:
    if "offset_w" in call.inputs:
        what = "offset_w is given, which CANN would mistake for the bias, so leave it out"
        raise scope.unbuilt("/inputs/offset_w", what)
    scope.check_core_limits(call.platform, cubes=64, vectors=128)
    scope.check_ub_range(call.platform, 128 * KIB, all_platforms()[call.platform.name].ub_bytes)


def rank_fault(tensor: Tensor, rule: str) -> Fault:
    fault = shape_fault(tensor, rule)
    return Fault(fault.pointer, fault.message + _hint_on_fractals(tensor))


def _hint_on_fractals(tensor: Tensor) -> str:
    """Profiles print the shape in memory of a FRACTAL_NZ weight, and people copy it."""
    if tensor.format != FRACTAL_NZ or len(tensor.shape) < 4:
        return ""
    *outer, across, down, rows, width = tensor.shape
    logical = (*outer, down * rows, across * width)
    if usual_storage(logical, tensor.dtype, FRACTAL_NZ) != tensor.shape:
        return ""
    return (
        f". If {tensor.name} is given as it lies in fractals, give its shape before the cast "
        f"instead: {show_shape(logical)}, less any padding"
    )


def read_product(
    call: Call, x1_shape: Shape, transposes: tuple[bool, bool], *, hf32: bool, y_dtype: str = ""
) -> Product:
    """Take the lengths from the last two axes. y has x1's dtype unless it is given or named."""
    x1, x2, bias = call.inputs["x1"], call.inputs["x2"], call.inputs.get("bias")
    x1_transposed, x2_transposed = transposes
    y_dtype = call.outputs["y"].dtype if call.outputs else y_dtype or x1.dtype
    m, k = x1_shape[-1 if x1_transposed else -2], x1_shape[-2 if x1_transposed else -1]
    n, bias_dtype = x2.shape[-2 if x2_transposed else -1], bias.dtype if bias else None
    product = Product(call.platform, m, n, k, *transposes, x1.dtype, y_dtype, bias_dtype, hf32)
    product.x1_nz, product.x2_nz = x1.format == FRACTAL_NZ, x2.format == FRACTAL_NZ
    return product


def batch_axes_of(tensor: Tensor) -> BatchAxes:
    return BatchAxes(*(1,) * (BATCH_RANK + 2 - len(tensor.shape)), *tensor.shape[:-2])


def broadcast_batch(call: Call) -> Batch:
    """Where the axes of x1 and x2 do not broadcast, y is given those of x1."""
    x1, x2 = call.inputs["x1"], call.inputs["x2"]
    x1_axes = batch_axes_of(x1)
    if x1.shape[:-2] == x2.shape[:-2]:
        count = math.prod(x1_axes)
        return Batch(count, count, count, x1_axes, x1_axes, x1_axes)
    x2_axes = batch_axes_of(x2)
    y_axes = BatchAxes(
        *[two if one == 1 else one for one, two in zip(x1_axes, x2_axes, strict=True)]
    )
    counts = math.prod(x1_axes), math.prod(x2_axes), math.prod(y_axes)
    return Batch(*counts, x1_axes, x2_axes, y_axes)


def length_faults(
    call: Call, product: Product, transposer: str, *, empty_k: bool = False
) -> list[Fault]:
    """`transposer` is the attribute that transposes x2. With `empty_k`, K may be 0."""
    x1, x2, faults = call.inputs["x1"], call.inputs["x2"], []
    if x2.shape[-1 if product.x2_transposed else -2] != product.k:
        faults.append(_k_fault(x1, x2, product, transposer))
    if 0 < product.m <= _LONGEST and 0 < product.n <= _LONGEST and 0 < product.k <= _LONGEST:
        return faults
    for name, length, tensor in (("M", product.m, x1), ("N", product.n, x2), ("K", product.k, x1)):
        least = 0 if name == "K" and empty_k else 1
        if not least <= length <= _LONGEST:
            faults.append(
                shape_fault(tensor, f"have {name} from {least} to 2^31 - 1, not {length}")
            )
    if empty_k and product.k == 0 and product.bias_bytes:
        faults.append(shape_fault(x1, "have K above 0 where there is a bias"))
    return faults


def _k_fault(x1: Tensor, x2: Tensor, product: Product, transposer: str) -> Fault:
    rows, columns = x2.shape[-2:]
    form, x2_k = ("[N, K]", columns) if product.x2_transposed else ("[K, N]", rows)
    message = (
        f"x1 {show_shape(x1.shape)} has K = {product.k}, but x2 {show_shape(x2.shape)}, read as "
        f"{form}, has K = {x2_k}; the two must agree"
    )
    if hint := _hint_on_fractals(x2):
        message += hint
    elif product.n == product.k:
        message += f". If x2 is stored the other way round, change {transposer}"
    return Fault("/inputs/x2/shape", message)


def bias_faults(call: Call, product: Product) -> list[Fault]:
    bias, faults = call.inputs.get("bias"), []
    if bias is None:
        return []
    if bias.shape[-1:] != (product.n,):
        faults.append(shape_fault(bias, f"end in N, which is {product.n}"))
    if product.chip.arch == A2_ARCH:
        allowed = ["float16", "float32"] if product.dtype == "float16" else ["float32"]
        if product.y_dtype == "float32":
            allowed = [product.dtype]
        if bias.dtype not in allowed:
            message = (
                f"bias is {bias.dtype}, but on {product.chip.name} it must be {listed(allowed)} "
                f"where the inputs are {product.dtype} and y is {product.y_dtype}"
            )
            faults.append(Fault("/inputs/bias/dtype", message, allowed))
    return faults


def check_inferred_dtype(call: Call, product: Product) -> None:
    """An output that is left out matches any row, but the inferred one must match too."""
    if call.outputs is not None:
        return
    for row in call.rows:
        if row.dtypes[-1] == product.y_dtype:
            return
    cells = listed((f"{name} {tensor.cell}" for name, tensor in call.inputs.items()), "and")
    others = listed(dict.fromkeys(row.dtypes[-1] for row in call.rows))
    blamed = next(name for name in ("scale", "bias", "x1") if name in call.inputs)
    message = (
        f"y would be {product.y_dtype}, but with {cells}, CANN's open source has a kernel for "
        f'{call.op} on {call.platform.name} only if y is {others}; give such a y in "outputs", or '
        f"change the dtype of {blamed}"
    )
    raise refuse(f"/inputs/{blamed}/dtype", message, code="no_kernel")


def check_covered(call: Call, product: Product, y_shape: Shape) -> None:
    """Refuse, as not covered, what has passed the rules but is too large or has another y."""
    y, batch = call.given_output, product.batch
    if y and y.shape != y_shape:
        what = f"y is given as {show_shape(y.shape)}, not as the inferred {show_shape(y_shape)}"
        raise scope.unbuilt("/outputs/y/shape", what)
    limits = (
        ("x1", "M", product.m, _COVERED_SIDE),
        ("x2", "N", product.n, _COVERED_SIDE),
        ("x1", "K", product.k, _COVERED_K),
        ("x1", "the batch", batch.y, _COVERED_SIDE),
        ("x1", "x1's count of elements", batch.x1 * product.m * product.k, _COVERED_ELEMENTS),
        ("x2", "x2's count of elements", batch.x2 * product.n * product.k, _COVERED_ELEMENTS),
        ("x1", "y's count of elements", product.y_elements, _COVERED_ELEMENTS),
    )
    for port, name, value, most in limits:
        if value > most:
            what = f"{name} is {value}, above 2^{most.bit_length() - 1}"
            raise scope.unbuilt(f"/inputs/{port}/shape", what)
