"""Sentences on a product and its base block, for any template."""

from tiling_core.model.arith import KIB, MIB, ceil_div
from tiling_core.model.wording import counted, listed
from tiling_core.ops.matmul._product.buffers import (
    L1_BYTES,
    Block,
    Loads,
    l0_needs,
    loaded_bytes,
)
from tiling_core.ops.matmul._product.problem import FRACTAL, Product


def show_bytes(size: int) -> str:
    if size < KIB:
        return counted(size, "byte")
    unit, name = (MIB, "MiB") if size >= MIB else (KIB, "KiB")
    return f"{size / unit:.1f}".removesuffix(".0") + f" {name}"


def describe_product(product: Product) -> str:
    x1_form = "[K, M]" if product.x1_transposed else "[M, K]"
    x2_form = "[N, K]" if product.x2_transposed else "[K, N]"
    sentence = (
        f"M is {product.m}, N is {product.n} and K is {product.k}, in {product.dtype}"
        f"{' (as HF32)' if product.hf32 and not product.is_half else ''}. "
        f"x1 is stored as {x1_form} in {'FRACTAL_NZ' if product.x1_nz else 'ND'}, and "
        f"x2 as {x2_form} in {'FRACTAL_NZ' if product.x2_nz else 'ND'}."
    )
    batch = product.batch
    if batch.folded > 1:
        return (
            f"{sentence} One x2 serves all {batch.folded} matrices of x1, so they are taken as the "
            "rows of one."
        )
    if batch.y > 1:
        return f"{sentence} y has {batch.y} matrices, from {batch.x1} of x1 and {batch.x2} of x2."
    return sentence


def describe_block(product: Product, block: Block) -> str:
    """Give the base block, what it takes of L0, and what of that would keep it from growing."""
    needs = [
        f"{show_bytes(needed)} of {name}'s {show_bytes(size)}"
        for name, needed, size in l0_needs(product, block)
    ]
    return (
        f"The base block is {block.m} x {block.n}, with {block.k} of K a step; it takes "
        f"{listed(needs, 'and')}. {_bound_on_area(product, block)}; {_bound_on_k(product, block)}."
    )


def _bound_on_area(product: Product, block: Block) -> str:
    larger = []
    if block.m < product.m:
        larger.append(block.with_m(block.m + FRACTAL))
    if block.n < product.n:
        larger.append(block.with_n(block.n + FRACTAL))
    if not larger:
        return "It spans the whole output"
    bounds = [_exceeded(product, each) for each in larger]
    if not all(bounds):
        return "L0 has room for a larger block, so it is not the bound"
    names = sorted({name for each in bounds for name in each})
    return f"It is bounded by {listed(names, 'and')}, which a larger block would overfill"


def _bound_on_k(product: Product, block: Block) -> str:
    if block.k >= product.k:
        return "one step takes all of K"
    names = _exceeded(product, block.with_k(block.k + FRACTAL))
    if not names:
        return "L0 has room for a longer step"
    return f"the step is bounded by {listed(names, 'and')}, where two must fit"


def _exceeded(product: Product, block: Block) -> list[str]:
    """L0A and L0B hold two blocks, so that one is loaded while the other is multiplied."""
    return [
        name
        for name, needed, size in l0_needs(product, block)
        if (needed if name == "L0C" else 2 * needed) > size
    ]


def describe_loads(product: Product, block: Block, loads: Loads) -> str:
    return (
        f"K takes {counted(ceil_div(product.k, block.k), 'step')}. One load of L1 brings up to "
        f"{loads.x1_steps} for x1 and {loads.x2_steps} for x2, and L1 has room for "
        f"{counted(loads.x1_depth, 'block')} of x1 and {loads.x2_depth} of x2: "
        f"{show_bytes(loaded_bytes(product, block, loads))} of its {show_bytes(L1_BYTES)}."
    )
