"""The templates of A2 and A3 that keep one input in L1, for outputs that are long and thin."""

from tiling_core.declare.template import Declined
from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.ops.matmul._a2.conversion import AS_IT_LIES, FAST_ROW_BYTES
from tiling_core.ops.matmul._a2.plan import FULL_AREA, LONG_SIDE, SHORT_SIDE, Groups, Plan
from tiling_core.ops.matmul._product.buffers import (
    X1_RESIDENT,
    X2_RESIDENT,
    Block,
    Loads,
    l0c_buffers_for,
    loaded_bytes,
    longest_k,
)
from tiling_core.ops.matmul._product.problem import FRACTAL, Product, pad
from tiling_core.ops.matmul.mat_mul_v3.a2_choice import (
    FROM_NZ,
    REALIGNED,
    Choice,
    Start,
    is_tiny_and_deep,
    must_split_k,
)

_LONGEST_RESIDENT_K = 256
_HALF_X2_SIDE, _HALF_X2_STRIPS = 512, 12


def narrow_output(start: Start) -> Choice | Declined:
    product = start.product
    if reason := _why_not_narrow(product):
        return Declined(reason)
    width = pad(product.n)
    by_ub = product.chip.ub_bytes // LONG_SIDE // product.y_bytes
    height = round_down(min(FULL_AREA // width, by_ub), SHORT_SIDE)
    block = Block(height, width, longest_k(product, height, width))
    steps = ceil_div(product.k, block.k)
    room = product.elements_in(product.chip.l1_bytes) - steps * width * block.k
    fitting = min(room // (height * block.k), steps)
    plan = start.opening.copy()
    plan.origin = "All of x2 stays in L1, so a block spans N, with the rows that L0C and UB allow."
    plan.block, plan.share = block, Block(height, width, product.k)
    x1_steps, x1_depth = (4, 8) if fitting >= 8 else (fitting, fitting)
    plan.loads = Loads(x1_steps, steps, x1_depth, steps)
    plan.x1, plan.x2 = AS_IT_LIES if product.y_bytes == 2 else plan.x1, AS_IT_LIES
    is_x1_plain = not plan.x1.is_converted and not product.x1_transposed
    stays_nz = not product.is_half and product.k % 8 == 0 and product.n <= 192 and is_x1_plain
    return Choice(plan, X2_RESIDENT, way_out=FROM_NZ if stays_nz else REALIGNED)


def _why_not_narrow(product: Product) -> str:
    n, k, line = product.n, product.k, LINE_BYTES // product.y_bytes
    if n >= LONG_SIDE or k > _LONGEST_RESIDENT_K:
        return f"it needs N below {LONG_SIDE} and K up to {_LONGEST_RESIDENT_K}"
    if n % line == 0 or line % n == 0:
        return f"rows of y, of {n} elements, pack into lines of {LINE_BYTES} bytes as they are"
    if product.m < 512 * product.cores:
        return f"M is {product.m}, which is less than 512 rows a core"
    if max(n, k) < product.fractal_width:
        return "N and K are both less than a fractal"
    is_x1_awkward = product.x1_transposed or (k >= 128 and not product.fills_lines(k))
    if product.y_bytes == 2 and is_x1_awkward:
        return "for a 16-bit y, x1 must be untransposed, with rows that are short or aligned"
    return ""


def resident_x1(start: Start) -> Choice | Declined:
    product = start.product
    m, n, k = product.m, product.n, product.k
    if product.is_half or not product.only_x2_transposed:
        return Declined("it is for float32 with x2 alone transposed")
    if must_split_k(product) or (is_tiny_and_deep(product) and m >= 8):
        return Declined("K is to be split across the cores")
    if m > FRACTAL or not FRACTAL < n <= FRACTAL * product.cores:
        return Declined(f"it needs M up to 16, and N from 17 to {FRACTAL * product.cores}")
    if k % 128 or not 4096 <= k <= 7552:
        return Declined(f"K is {k}, not a multiple of 128 from 4096 to 7552")
    block = Block(FRACTAL, FRACTAL, 256)
    steps = ceil_div(k, block.k)
    plan = start.opening.copy()
    plan.origin = "All of x1 stays in L1, and each core takes 16 columns of x2."
    plan.block, plan.share, plan.loads = block, Block(m, FRACTAL, k), Loads(steps, 1, steps, 2)
    plan.groups, plan.l0c_buffers = Groups(1, 1, 1, ceil_div(n, FRACTAL), is_row_by_row=True), 2
    return Choice(plan, X1_RESIDENT)


def resident_x2(start: Start) -> Choice | Declined:
    product = start.product
    if reason := why_not_resident_x2(start.opening):
        return Declined(reason)
    plan = start.opening.copy()
    hold_all_of_x2(plan)

    def fits(height: int) -> bool:
        bias_bytes = plan.block.n * product.element_bytes if product.bias_bytes else 0
        needed = loaded_bytes(product, plan.block.with_m(height), plan.loads) + bias_bytes
        return needed <= product.chip.l1_bytes

    if not fits(FRACTAL):
        return Declined("x2 would leave no room in L1 for 16 rows of x1")
    height = plan.block.m
    while not fits(height):
        height //= 2
    plan.origin = "All of x2 stays in L1, and a block's rows are halved until they fit beside it."
    plan.block, plan.share = plan.block.with_m(height), Block(2 * height, product.n, product.k)
    plan.groups = Groups(1, 1, ceil_div(product.m, 2 * height), 1, is_row_by_row=True)
    plan.l0c_buffers = l0c_buffers_for(product, plan.block)
    return Choice(plan, X2_RESIDENT)


def why_not_resident_x2(plan: Plan) -> str:
    product = plan.product
    m, n, k = product.m, product.n, product.k
    if k > _LONGEST_RESIDENT_K or m <= 16 * max(k, n):
        return f"it needs K up to {_LONGEST_RESIDENT_K}, and M above 16 times both N and K"
    has_fast_k = not product.x2_transposed or k * product.element_bytes in FAST_ROW_BYTES
    # Quirk: N is looked up in elements, in a table of bytes.
    if n in FAST_ROW_BYTES and not plan.x2.is_converted and has_fast_k:
        return ""
    x2_bytes = 32 * pad(n) if product.x2_transposed else 64 * round_up(n, 8)
    bias_bytes = product.bias_bytes and 4 * plan.block.n
    is_thin = not product.is_half and not product.x1_transposed and m >= 72368 and 2 <= k <= 8
    if is_thin and x2_bytes + bias_bytes < product.chip.l1_bytes // 2:
        return ""
    return "the rows of x2 are not of a length that loads into L1 at full speed"


def hold_all_of_x2(plan: Plan) -> None:
    product, block = plan.product, plan.block
    grain = FRACTAL if product.x2_transposed else product.fractal_width
    block = block.with_n(round_up(min(product.n, block.n), grain))
    across, steps = ceil_div(product.n, block.n), ceil_div(product.k, block.k)
    plan.block, plan.loads = block, Loads(steps, steps, 2 * steps, across * steps, step_n=across)


def resident_half_x2(start: Start) -> Choice | Declined:
    product, m = start.product, start.product.m
    is_plain = product.is_half and not product.x2_nz and not product.bias_bytes
    if not (is_plain and product.only_x2_transposed and product.n == product.k == _HALF_X2_SIDE):
        return Declined("it is for a transposed 16-bit ND x2 of 512 x 512, without a bias")
    last_wave = ceil_div(m, SHORT_SIDE) % _HALF_X2_STRIPS
    if not (30848 <= m <= 98048 and 0 < last_wave <= _HALF_X2_STRIPS // 2):
        return Declined("it needs M from 30848 to 98048, with a last wave at most half full")
    block = Block(SHORT_SIDE, LONG_SIDE, start.opening.block.k)
    steps = ceil_div(product.k, block.k)
    strip = round_up(ceil_div(m, _HALF_X2_STRIPS), SHORT_SIDE)
    plan = start.opening.copy()
    plan.origin = "Each core keeps half of x2 in L1 and takes one strip of rows, in full blocks."
    plan.block, plan.share = block, Block(strip, LONG_SIDE, product.k)
    plan.loads = Loads(steps, steps, 2 * steps, steps)
    plan.groups = Groups(1, 1, ceil_div(m, strip), 1, is_row_by_row=True)
    return Choice(plan, X2_RESIDENT)
