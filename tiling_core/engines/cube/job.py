"""The product as the library's searches see it: counted in fractals of 512 bytes."""

from collections.abc import Iterable
from dataclasses import dataclass

from tiling_core.engines.cube.settings import NOT_SET, UNSET, Axes, Settings
from tiling_core.model.arith import ceil_div
from tiling_core.model.dtypes import BITS, BYTES
from tiling_core.model.errors import TilingError, refuse

# A fractal of A or B has 16 rows of 256 bits along K; one of C is 16 x 16 float32.
FRACTAL_SIDE = 16
FRACTAL_ROW_BITS = 256
FRACTAL_BYTES = 512
C_FRACTAL_BYTES = 1024
# Rows that are whole multiples of this are fetched at full speed.
LINE_BYTES = 256
# One packed scale, which a cube core applies as it writes out.
SCALE_BYTES = 8


@dataclass(slots=True)
class Job:
    """`whole` is the part of the matrices to multiply, and `extent` what `cores` cores share of it.

    `fractal_k` is a fractal's length along K. `bias_bytes` and `scale_bytes` are for the columns of
    one fractal. A float32 operand that is loaded in pairs of fractals along K has `grain` 2.
    """

    settings: Settings
    whole: Axes
    extent: Axes
    fractals: Axes
    cores: int
    fractal_k: int
    bias_bytes: int = 0
    scale_bytes: int = 0
    has_float32: bool = False
    a_grain: int = 1
    b_grain: int = 1


def read_job(settings: Settings) -> Job:
    a, b, matrices = settings.a, settings.b, settings.matrices
    whole = _filled(settings.shape, matrices) if settings.shape else matrices
    if settings.single_shape == NOT_SET:
        extent, cores = whole, settings.cores
    else:
        extent, cores = _filled(settings.single_shape, settings.shape or matrices), 1
    fractal_k = FRACTAL_ROW_BITS // BITS[a.dtype]
    m, n, k = extent
    fractals = Axes(ceil_div(m, FRACTAL_SIDE), ceil_div(n, FRACTAL_SIDE), ceil_div(k, fractal_k))
    job = Job(settings, whole, extent, fractals, cores, fractal_k)
    if settings.bias:
        job.bias_bytes = FRACTAL_SIDE * BYTES[settings.bias.dtype]
    if settings.dequant_tensor:
        job.scale_bytes = FRACTAL_SIDE * SCALE_BYTES
    if "float32" in (a.dtype, b.dtype):
        job.has_float32 = True
        job.a_grain = 2 if a.transposed else 1
        job.b_grain = 2 if a.transposed or not b.transposed else 1
    return job


def _filled(given: Axes, defaults: Axes) -> Axes:
    if UNSET not in given:
        return given
    pairs = zip(given, defaults, strict=True)
    return Axes(*[default if length == UNSET else length for length, default in pairs])


def is_narrow(dtype: str) -> bool:
    return BITS[dtype] <= 8


def show_axes(axes: Iterable[int]) -> str:
    return " x ".join(map(str, axes))


def failure(reason: str, setting: str = "") -> TilingError:
    """Refuse what the library's GetTiling fails on, blaming the one setting that is at fault."""
    pointer = f"/attrs/{setting}" if setting else "/inputs"
    return refuse(pointer, f"the toolkit's matmul tiling library fails: {reason}")


def block_bytes(job: Job, m: int, n: int, k: int) -> tuple[int, int]:
    """Give the bytes of A and of B in a block of these many elements."""
    return m * k * BITS[job.settings.a.dtype] // 8, n * k * BITS[job.settings.b.dtype] // 8


def line_elements(dtype: str) -> int:
    """Count the elements in 256 bytes, the unit in which rows are fetched at full speed."""
    return 8 * LINE_BYTES // BITS[dtype]
