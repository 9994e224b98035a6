"""A `TCubeTiling` as these operators make one: from their own plan, and the library's sizes."""

from tiling_core.engines.cube.library import hold_cube
from tiling_core.engines.cube.settings import NZ, Axes, Operand, Settings
from tiling_core.engines.cube.wire import CubeTiling
from tiling_core.model.formats import ND
from tiling_core.ops.matmul._product.buffers import Block, Loads
from tiling_core.ops.matmul._product.problem import Product


def cube_tiling(
    product: Product, block: Block, share: Block, loads: Loads, **members: int
) -> CubeTiling:
    """`members` are further fields of the record, `cores` and `l0c_buffers` among them."""
    return CubeTiling(
        m=product.m,
        n=product.n,
        ka=product.k,
        kb=product.k,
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
        has_bias=product.bias_dtype is not None,
        l0a_buffers=2,
        l0b_buffers=2,
        **members,  # type: ignore[arg-type]
    )


def library_members(product: Product) -> dict[str, int]:
    """Give the fields that remain of the library's tiling once a plan is laid over it."""
    # Quirk: the library is not told the platform, so it plans for an Ascend910B1 on any chip. Its
    # figures for L1 and L0C are kept, though they describe its own block and not the plan's.
    settings = Settings(
        Axes(product.m, product.n, product.k),
        a=Operand(product.dtype, NZ if product.x1_nz else ND, product.x1_transposed),
        b=Operand(product.dtype, NZ if product.x2_nz else ND, product.x2_transposed),
        c=Operand(product.y_dtype),
        bias=Operand(product.bias_dtype) if product.bias_dtype else None,
        cores=product.cores,
    )
    holding = hold_cube(settings)
    return {"l1_bytes": holding.l1_bytes, "l0c_bytes": holding.l0c_bytes, "reserved_batch": 1}
