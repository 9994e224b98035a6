"""A product over no K, whose output is all zeros."""

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.blocks import deal
from tiling_core.model.hazards import WORK_NOT_COVERED
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.matmul._a5.wire import EMPTY_K
from tiling_core.ops.matmul._product.problem import SYSTEM_WORKSPACE, Product
from tiling_core.wire.keys import Key
from tiling_core.wire.scalars import UINT32

MODEL = 2
_NOT_EMPTY = Declined("K is not 0")


def _plan(product: Product, chip: Platform) -> int | Declined:
    return _NOT_EMPTY if product.k else chip.aiv_cores


def _steps(product: Product, cores: int) -> list[str]:
    return [
        f"There is nothing to sum, so {counted(cores, 'vector core')} share the "
        f"{counted(product.y_elements, 'element')} of y, and set them to 0."
    ]


def _shares(product: Product, tiling: Readback) -> Shares:
    each = deal(tiling.decoded["totalDataAmount"], tiling.decoded["aivNum"])
    return Shares(each, product.y_elements)


def empty_k_template(key: Key) -> Template[Product, int]:
    def launch(product: Product, cores: int) -> Launch:
        warnings = []
        if product.y_elements > UINT32.high:
            message = (
                f"y has {product.y_elements} elements, but they are counted in 32 bits, so only "
                f"{UINT32.narrow(product.y_elements)} are cleared"
            )
            warnings.append(WORK_NOT_COVERED.warning(message))
        return Launch(
            key=(key[0], {**key[1]}),
            block_dim=cores,
            workspaces=[SYSTEM_WORKSPACE],
            struct=EMPTY_K,
            warnings=warnings,
        )

    return Template(
        name="EmptyK", when="where K is 0", plan=_plan, launch=launch, steps=_steps, shares=_shares
    )
