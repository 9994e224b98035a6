"""Ascend950's template for a K of 1: outer products, multiplied on the vector cores."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import ceil_div, last_piece, round_up, unsigned
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.matmul._a5 import wire
from tiling_core.ops.matmul._a5.plan import BASIC_API
from tiling_core.ops.matmul._product.problem import SYSTEM_WORKSPACE, Product
from tiling_core.ops.matmul._product.words import describe_product
from tiling_core.ops.matmul.batch_mat_mul_v3.a5_key import KEY, OUTER_PRODUCT
from tiling_core.ops.matmul.batch_mat_mul_v3.problem import why_not_plain_pairs
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member, Struct

_LEAST_BATCH = 128

STRUCT = Struct(
    "BatchMatMulToMulBasicTilingData",
    wire.M,
    wire.N,
    wire.MATRICES,
    Member(UINT32, "usedCoreNum", "vector cores", "platform.aiv_cores"),
    Member(UINT32, "singleCoreBatch", "the most matrices on one core", "plan.per_core"),
    Member(UINT32, "batchNum", "matrices that a core takes in a wave", "plan.per_wave"),
    Member(UINT32, "batchNumLastRound", "those that it takes in the last wave", "plan.last_wave"),
    Member(UINT32, "batchNumLastRoundTail", "those of that wave's last busy core", "plan.tail"),
    Member(UINT32, "lastCoreNum", "that core; 2^32 - 1 if all waves are full", "plan.last_core"),
    Member(UINT32, "alignNum", "elements in 32 bytes", "problem.fractal_width"),
)


class _Plan(NamedTuple):
    per_core: int
    per_wave: int
    last_wave: int
    tail: int
    last_core: int


def _why_not(product: Product) -> str:
    if product.k != 1:
        return "K is not 1"
    if product.bias_bytes or product.y_dtype != product.dtype:
        return "it takes no bias, and y must have the inputs' dtype"
    if product.batch.y < _LEAST_BATCH:
        return f"there are fewer than {_LEAST_BATCH} matrices"
    is_middling = product.fractal_width < product.n <= product.elements_in(LINE_BYTES)
    if product.n == 1 or is_middling or product.fills_lines(product.n):
        return f"the cube cores write rows of {counted(product.n, 'element')} well enough"
    return why_not_plain_pairs(product)


def _plan(product: Product, chip: Platform) -> _Plan | Declined:
    if reason := _why_not(product):
        return Declined(reason)
    grain, room = product.fractal_width, product.elements_in(chip.ub_bytes)
    rows, columns = round_up(product.m, grain), round_up(product.n, grain)
    if rows + columns + rows * columns > room:
        return Declined("one product does not fit UB")
    if product.n > grain:
        rows = product.m
    per_core = ceil_div(product.batch.y, chip.aiv_cores)
    per_wave = min(per_core, room // (rows + columns + rows * columns))
    last_wave = last_piece(per_core, per_wave)
    left = product.batch.y % (per_wave * chip.aiv_cores)
    # Quirk: with none left, the last core is -1, which as an unsigned number follows all cores.
    last_core = unsigned(ceil_div(left, last_wave) - 1, 32)
    return _Plan(per_core, per_wave, last_wave, left % last_wave or last_wave, last_core)


def _launch(product: Product, _: _Plan) -> Launch:
    return Launch(
        key=KEY.pack(BASIC_API, 0, 0, OUTER_PRODUCT, 0, 0, 0),
        block_dim=product.chip.aiv_cores,
        workspaces=[SYSTEM_WORKSPACE],
        struct=STRUCT,
    )


def _steps(product: Product, plan: _Plan) -> list[str]:
    busy = min(plan.last_core + 1, product.chip.aiv_cores)
    return [
        describe_product(product),
        f"A core takes up to {counted(plan.per_core, 'product')}, and UB holds {plan.per_wave} at "
        f"a time, which makes {counted(ceil_div(plan.per_core, plan.per_wave), 'wave')}. In the "
        f"last, {busy} of {counted(product.chip.aiv_cores, 'core')} take up to {plan.last_wave}.",
    ]


def _shares(product: Product, tiling: Readback) -> Shares:
    members = tiling.decoded
    most, last_core = members["singleCoreBatch"], members["lastCoreNum"]
    earlier = most - members["batchNumLastRound"]
    each = [most if core < last_core else earlier for core in range(members["usedCoreNum"])]
    if last_core < len(each):
        each[last_core] += members["batchNumLastRoundTail"]
    return Shares(each, product.batch.y, "matrices")


TEMPLATE = Template(
    name="OuterProduct",
    when="to many small products with a K of 1",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=_shares,
)
