"""A `TCubeTiling` as these operators make one: from their own plan, and the library's sizes."""

from tiling_core.engines.cube.library import hold_cube
from tiling_core.engines.cube.settings import NZ, Axes, Operand, Settings
from tiling_core.engines.cube.wire import CubeTiling
from tiling_core.model.formats import ND
from tiling_core.ops.matmul._product.buffers import Block, Loads
from tiling_core.ops.matmul._product.problem import Product


def cube_tiling(
    product: Product, block: Block, share: Block, loads: Loads, cores: int, l0c_buffers: int
) -> CubeTiling:
    cube = CubeTiling(cores)
    cube.m, cube.n, cube.ka, cube.kb = product.m, product.n, product.k, product.k
    cube.core_m, cube.core_n, cube.core_k = share.m, share.n, share.k
    cube.has_bias = product.bias_dtype is not None
    cube.l0a_buffers, cube.l0b_buffers, cube.l0c_buffers = 2, 2, l0c_buffers
    set_blocks(cube, block, loads)
    return cube


def set_blocks(cube: CubeTiling, block: Block, loads: Loads) -> None:
    cube.base_m, cube.base_n, cube.base_k = block.m, block.n, block.k
    cube.depth_a, cube.step_m, cube.step_ka = loads.x1_depth, loads.step_m, loads.x1_steps
    cube.depth_b, cube.step_n, cube.step_kb = loads.x2_depth, loads.step_n, loads.x2_steps


def add_library_members(cube: CubeTiling, product: Product) -> None:
    """Set the fields that remain of the library's tiling once a plan is laid over it."""
    # Quirk: the library is not told the platform, so it plans for an Ascend910B1 on any chip. Its
    # figures for L1 and L0C are kept, though they describe its own block and not the plan's.
    x1 = Operand(product.dtype, NZ if product.x1_nz else ND, product.x1_transposed)
    x2 = Operand(product.dtype, NZ if product.x2_nz else ND, product.x2_transposed)
    settings = Settings(Axes(product.m, product.n, product.k), x1, x2, Operand(product.y_dtype))
    settings.bias = Operand(product.bias_dtype) if product.bias_dtype else None
    settings.cores = product.cores
    holding = hold_cube(settings)
    cube.l1_bytes, cube.l0c_bytes, cube.reserved_batch = holding.l1_bytes, holding.l0c_bytes, 1
