"""MatMulV3's rules, which are the same on every chip but for an empty K."""

from pathlib import Path

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.signature import read_rows
from tiling_core.model.errors import refusal
from tiling_core.ops.matmul._product import rules
from tiling_core.ops.matmul._product.problem import Product

ROWS = read_rows(Path(__file__).with_name("rows.json"))
# Values of opImplMode.
_GROUPED_SUMS, _HF32 = 4, 64


def check(call: Call) -> tuple[Product, Inferred]:
    rules.check_scope(call)
    x1, x2, attrs = call.inputs["x1"], call.inputs["x2"], call.attrs
    if len(x1.shape) != 2 or len(x2.shape) != 2:
        rule = "have 2 dimensions; BatchMatMulV3 takes batches"
        misfits = [each for each in (x1, x2) if len(each.shape) != 2]
        raise refusal(*(rules.rank_fault(each, rule) for each in misfits))
    mode, transposes = attrs["opImplMode"], (attrs["transpose_x1"], attrs["transpose_x2"])
    product = rules.read_product(call, x1.shape, transposes, hf32=mode == _HF32)
    product.grouped_sums = mode == _GROUPED_SUMS and not product.is_half
    product.avoids_tensor_api = attrs["offset_x"] == rules.NO_TENSOR_API
    rules.check_inferred_dtype(call, product)
    empty_k = call.platform.arch != rules.A2_ARCH
    faults = rules.length_faults(call, product, "transpose_x2", empty_k=empty_k)
    if faults := faults + rules.bias_faults(call, product):
        raise refusal(*faults)
    y_shape = (product.m, product.n)
    rules.check_covered(call, product, y_shape)
    return product, {"y": (y_shape, product.y_dtype)}
