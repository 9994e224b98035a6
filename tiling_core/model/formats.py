"""How a tensor's elements lie in memory. Elsewhere a format is its canonical name."""

import re

from tiling_core.model.arith import ceil_div
from tiling_core.model.dtypes import BITS
from tiling_core.model.errors import refuse
from tiling_core.model.wording import listed, quote

ND, FRACTAL_NZ = "ND", "FRACTAL_NZ"
# Row-major, whatever the axes are called.
PLAIN_FORMATS = (ND, "NCL", "NCHW", "NHWC", "NCDHW", "NDHWC")
FORMATS = (
    *PLAIN_FORMATS, FRACTAL_NZ, "FRACTAL_NZ_C0_2", "FRACTAL_NZ_C0_4", "FRACTAL_NZ_C0_8",
    "FRACTAL_NZ_C0_16", "FRACTAL_NZ_C0_32", "FRACTAL_Z", "FRACTAL_Z_3D", "FRACTAL_Z_C04",
    "FRACTAL_ZZ", "NC1HWC0", "NC1HWC0_C04", "NDC1HWC0", "C1HWNCoC0", "HWCN", "CHWN", "DHWCN",
)  # fmt: skip

_SPELLINGS = {name.upper(): name for name in FORMATS}
_PREFIX = re.compile(r"^(GE::|ACL_)?(FORMAT_)?")
_FRACTAL_ROWS = 16
_FRACTAL_ROW_BITS = 256


def find_format(spelling: str) -> str | None:
    """Give the canonical name of `nd`, `ACL_FORMAT_FRACTAL_NZ`, `ge::FORMAT_NCHW` and the like."""
    return _SPELLINGS.get(_PREFIX.sub("", spelling.strip().upper()))


def canonical_format(spelling: str, pointer: str) -> str:
    if name := find_format(spelling):
        return name
    usual = listed((*PLAIN_FORMATS, FRACTAL_NZ))
    raise refuse(pointer, f"{quote(spelling)} is not a format; the usual ones are {usual}", FORMATS)


def usual_storage(shape: tuple[int, ...], dtype: str, format: str) -> tuple[int, ...]:
    """Give the shape in memory: float16 [100, 64] in FRACTAL_NZ -> [4, 7, 16, 16]."""
    if format != FRACTAL_NZ or len(shape) < 2:
        return shape
    *outer, rows, columns = shape
    width = _FRACTAL_ROW_BITS // BITS[dtype]
    return (*outer, ceil_div(columns, width), ceil_div(rows, _FRACTAL_ROWS), _FRACTAL_ROWS, width)
