"""A `TCubeTiling` as these operators make one: their own plan, laid over the library's."""

from tiling_core.engines.cube.library import tile_cube
from tiling_core.engines.cube.settings import NZ, Axes, Operand, Settings
from tiling_core.engines.cube.wire import CubeTiling
from tiling_core.model.formats import ND
from tiling_core.ops.matmul._product.buffers import Block, Loads
from tiling_core.ops.matmul._product.problem import Product


def cube_tiling(
    product: Product, block: Block, share: Block, loads: Loads, **members: int
) -> CubeTiling:
    """`members` replaces further fields of the record."""
    # Quirk: the library is not told the platform, so it plans for an Ascend910B1 on any chip. Its
    # figures for L1 and L0C are kept, though they describe its own block and not this one.
    settings = Settings(
        Axes(product.m, product.n, product.k),
        a=Operand(product.dtype, NZ if product.x1_nz else ND, product.x1_transposed),
        b=Operand(product.dtype, NZ if product.x2_nz else ND, product.x2_transposed),
        c=Operand(product.y_dtype),
        bias=Operand(product.bias_dtype) if product.bias_dtype else None,
        cores=product.cores,
    )
    return tile_cube(settings)._replace(
        core_m=share.m,
        core_n=share.n,
        core_k=share.k,
        base_m=block.m,
        base_n=block.n,
        base_k=block.k,
        depth_a=loads.x1_depth,
        depth_b=loads.x2_depth,
        step_m=loads.step_m,
        step_n=loads.step_n,
        step_ka=loads.x1_steps,
        step_kb=loads.x2_steps,
        **members,  # type: ignore[arg-type]
    )
