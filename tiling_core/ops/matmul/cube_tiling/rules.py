"""From a request to the library's job: the setters' rules, and what is covered."""

from collections.abc import Iterator
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.cube.divisors import LARGEST_DIVISOR
from tiling_core.engines.cube.job import FRACTAL_SIDE, Job, block_bytes, read_job, show_axes
from tiling_core.engines.cube.library import route_of
from tiling_core.engines.cube.members import ACCUMULATOR_BYTES, M_FIRST, N_FIRST
from tiling_core.engines.cube.settings import (
    DEFAULT_BUFFERS,
    NO_LAYOUT,
    NOT_SET,
    NZ,
    UNSET,
    Axes,
    Buffers,
    Layout,
    Operand,
    Settings,
    buffers_of,
)
from tiling_core.model.arith import round_down
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.formats import FRACTAL_NZ, ND
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import listed, quote
from tiling_core.ops.matmul._product.problem import FRACTAL_ROW_BYTES
from tiling_core.ops.matmul._product.rules import rank_fault
from tiling_core.ops.matmul.cube_tiling.signature import HELD, MULTI_CORE, SIGNATURE
from tiling_core.wire.scalars import INT32

_MULTI_CORE_SETTERS = ("dim", "single_shape", "align_split", "split_k")
_ORDERS = {"NOSET": None, "FIRSTM": M_FIRST, "FIRSTN": N_FIRST}
_BUFFER_NAMES = ("L1", "L0C", "UB", "the bias table")
_BUFFER_GRAIN = 32
_BIAS_COLUMNS = 256
_LONGEST_SPLIT = 8192
_UNSET_AXES, _WHOLE_CHIP = [*NOT_SET], [UNSET] * len(_BUFFER_NAMES)


class _ListRule(NamedTuple):
    length: int
    least: int
    may_be_unset: bool = False


_LIST_RULES = {
    **dict.fromkeys(("shape", "single_shape", "align_split", "fix_split"), _ListRule(3, 1, True)),
    "buffer_space": _ListRule(4, 0, True),
    **dict.fromkeys(("a_layout", "b_layout", "c_layout"), _ListRule(5, 0)),
    "batch_info_for_normal": _ListRule(5, 1),
}


def check(call: Call) -> tuple[Job, Inferred]:
    if faults := [*_matrix_faults(call), *_attribute_faults(call)]:
        raise refusal(*faults)
    chip = buffers_of(call.platform) if call.attrs["use_platform"] else DEFAULT_BUFFERS
    job = read_job(_settings(call, chip))
    faults = _fix_split_faults(job) + _single_shape_faults(job)
    if faults := _space_faults(call, chip) + faults:
        raise refusal(*faults)
    _check_settings_covered(call)
    _check_job_covered(job)
    return job, {}


def _is_matrix(shape: Shape) -> bool:
    return len(shape) == 2 and 1 <= shape[0] <= INT32.high and 1 <= shape[1] <= INT32.high


def _matrix_faults(call: Call) -> list[Fault]:
    a, b, attrs = call.inputs["a"], call.inputs["b"], call.attrs
    faults = [
        rank_fault(matrix, "have two dimensions, each from 1 to 2^31 - 1")
        for matrix in (a, b)
        if not _is_matrix(matrix.shape)
    ]
    if faults or attrs["shape"]:
        return faults
    a_depth, b_depth = a.shape[0 if attrs["trans_a"] else 1], b.shape[1 if attrs["trans_b"] else 0]
    if a_depth == b_depth:
        return []
    message = (
        f"a {show_shape(a.shape)} has K {a_depth}, but b {show_shape(b.shape)} has K {b_depth}; "
        "check trans_a and trans_b (a weight stored [N, K] needs trans_b), or say with shape which "
        "part is multiplied"
    )
    return [Fault("/inputs/b/shape", message)]


def _attribute_faults(call: Call) -> Iterator[Fault]:
    attrs, defaults = call.attrs, SIGNATURE.defaults
    for name, rule in _LIST_RULES.items():
        if attrs[name] != defaults[name]:
            yield from _list_faults(name, attrs[name], rule)
    for name, least in (("dim", 1), ("batch_num", 0)):
        if not least <= attrs[name] <= INT32.high:
            message = f"{name} is {attrs[name]}, but must be from {least} to 2^31 - 1"
            yield Fault(f"/attrs/{name}", message)
    if attrs["tiling_class"] != MULTI_CORE:
        for name in _MULTI_CORE_SETTERS:
            if attrs[name] != defaults[name]:
                message = (
                    f"{name} is {quote(attrs[name])}, but {attrs['tiling_class']} has no setter "
                    f"for it; leave it out, or use {MULTI_CORE}"
                )
                yield Fault(f"/attrs/{name}", message)


def _list_faults(name: str, items: list[int], rule: _ListRule) -> Iterator[Fault]:
    if len(items) != rule.length:
        message = f"{name} is {quote(items)}, but must have {rule.length} items"
        yield Fault(f"/attrs/{name}", message)
        return
    for index, item in enumerate(items):
        if not (rule.least <= item <= INT32.high or (rule.may_be_unset and item == UNSET)):
            message = f"item {index} of {name} is {item}, but must be from {rule.least} to 2^31 - 1"
            unset = ", or -1 for not set" if rule.may_be_unset else ""
            yield Fault(f"/attrs/{name}/{index}", message + unset)


def _settings(call: Call, chip: Buffers) -> Settings:
    attrs, a, b = call.attrs, call.inputs["a"], call.inputs["b"]
    m, a_depth = a.shape[::-1] if attrs["trans_a"] else a.shape
    b_depth, n = b.shape[::-1] if attrs["trans_b"] else b.shape
    settings = Settings(
        Axes(m, n, a_depth),
        _operand(a, attrs["a_format"], attrs["trans_a"], attrs["a_position"]),
        _operand(b, attrs["b_format"], attrs["trans_b"], attrs["b_position"]),
        Operand(attrs["c_dtype"], attrs["c_format"]),
    )
    if bias := call.inputs.get("bias"):
        settings.bias = Operand(bias.dtype, held=attrs["bias_position"] == HELD)
    settings.buffers = _granted(chip, attrs["buffer_space"])
    settings.cores, settings.split_k = attrs["dim"], attrs["split_k"]
    settings.shape = Axes(*attrs["shape"]) if attrs["shape"] else None
    settings.b_depth = b_depth
    settings.single_shape = _axes(attrs["single_shape"])
    settings.fix_split = _axes(attrs["fix_split"])
    settings.align_n = _axes(attrs["align_split"]).n
    settings.iterate_order = _ORDERS[attrs["traverse"]]
    settings.dequant_tensor = attrs["dequant_type"] == "TENSOR"
    settings.outer_product = attrs["schedule_type"] == "OUTER_PRODUCT"
    settings.norm_config, settings.sparse = attrs["mm_config_type"] == 0, attrs["sparse"]
    settings.a_layout, settings.b_layout, settings.c_layout = _layouts(call)
    settings.normal_batches = bool(attrs["batch_info_for_normal"])
    settings.batch_count = attrs["batch_num"]
    return settings


def _axes(items: list[int]) -> Axes:
    return NOT_SET if items == _UNSET_AXES else Axes(*items)


def _operand(matrix: Tensor, layout: str, is_transposed: bool, position: str) -> Operand:
    layout = layout or (NZ if matrix.format == FRACTAL_NZ else ND)
    return Operand(matrix.dtype, layout, is_transposed, position == HELD)


def _layouts(call: Call) -> list[Layout]:
    attrs = call.attrs
    if not attrs["batch_info_for_normal"]:
        given = attrs["a_layout"], attrs["b_layout"], attrs["c_layout"]
        return [Layout(*items) if any(items) else NO_LAYOUT for items in given]
    a_batches, b_batches, m, n, k = attrs["batch_info_for_normal"]
    extents = (a_batches, m, k), (b_batches, n, k), (max(a_batches, b_batches), m, n)
    return [Layout(batches, rows, 1, 1, columns) for batches, rows, columns in extents]


def _granted(chip: Buffers, space: list[int]) -> Buffers:
    if space == _WHOLE_CHIP:
        return chip
    l1, l0c, ub, bias_table = space
    return Buffers(
        l1=chip.l1 if l1 == UNSET else round_down(l1, _BUFFER_GRAIN),
        l0a=chip.l0a,
        l0b=chip.l0b,
        l0c=chip.l0c if l0c == UNSET else round_down(l0c, _BUFFER_GRAIN),
        ub=chip.ub if ub == UNSET else round_down(ub, _BUFFER_GRAIN),
        bias_table=chip.bias_table if bias_table == UNSET else bias_table,
        is_a2=chip.is_a2,
    )


def _space_faults(call: Call, chip: Buffers) -> list[Fault]:
    space, limits = call.attrs["buffer_space"], (chip.l1, chip.l0c, chip.ub, chip.bias_table)
    if space == _WHOLE_CHIP:
        return []
    return [
        Fault(
            f"/attrs/buffer_space/{index}",
            f"buffer_space gives {_BUFFER_NAMES[index]} {size} bytes, but the library knows "
            f"{limits[index]} on this chip; -1 stands for all of them",
        )
        for index, size in enumerate(space)
        if size > limits[index]
    ]


def _fix_split_faults(job: Job) -> list[Fault]:
    fixed = job.settings.fix_split
    if fixed == NOT_SET:
        return []
    return [
        Fault("/attrs/fix_split", f"fix_split is {show_shape(fixed)}, but {rule}")
        for rule in _broken_by_fix_split(job, Axes(*[max(size, 0) for size in fixed]))
    ]


def _broken_by_fix_split(job: Job, fixed: Axes) -> Iterator[str]:
    buffers = job.settings.buffers
    for axis, size, grain in zip(
        "mnk", fixed, (FRACTAL_SIDE, FRACTAL_SIDE, job.fractal_k), strict=True
    ):
        if size % grain:
            yield f"its {axis} must be a multiple of {grain}"
    a_size, b_size = block_bytes(job, *fixed)
    c_size = ACCUMULATOR_BYTES * (fixed.m or FRACTAL_SIDE) * (fixed.n or FRACTAL_SIDE)
    needs = (
        ("L0A", max(a_size, FRACTAL_ROW_BYTES * fixed.m), buffers.l0a),
        ("L0B", max(b_size, FRACTAL_ROW_BYTES * fixed.n), buffers.l0b),
        ("L0C", c_size if fixed.m or fixed.n else 0, buffers.l0c),
    )
    for name, size, room in needs:
        if size > room:
            yield f"such a block takes {size} bytes of {name}, which has {room}"
    if buffers.is_a2 and job.settings.bias and fixed.n > _BIAS_COLUMNS:
        yield f"with a bias its n is at most {_BIAS_COLUMNS}, which the bias table holds"


def _single_shape_faults(job: Job) -> list[Fault]:
    if UNSET not in job.extent:
        return []
    axes = [axis for axis, length in zip("mnk", job.extent, strict=True) if length == UNSET]
    message = (
        f"single_shape is {show_shape(job.settings.single_shape)}, and neither it nor shape "
        f"sets {listed(axes)}; each axis needs one of the two"
    )
    return [Fault("/attrs/single_shape", message)]


def _check_settings_covered(call: Call) -> None:
    attrs = call.attrs
    for name, value in (("mad_type", "MXMODE"), ("schedule_type", "N_BUFFER_33")):
        if attrs[name] == value:
            raise unbuilt(f"/attrs/{name}", f"{name} is {value}")
    if attrs["dim"] > LARGEST_DIVISOR:
        raise unbuilt("/attrs/dim", f"dim is {attrs['dim']}, above {LARGEST_DIVISOR}")
    for name in ("fix_split", "align_split"):
        if attrs[name] != _UNSET_AXES and max(attrs[name]) > _LONGEST_SPLIT:
            what = f"{name} is {attrs[name]}, with an item above {_LONGEST_SPLIT}"
            raise unbuilt(f"/attrs/{name}", what)


def _check_job_covered(job: Job) -> None:
    """Beyond these sizes the library's 32-bit arithmetic overflows in many places."""
    extent, route = job.extent, route_of(job)
    m, n, k = extent
    if m > 2**24 or n > 2**24 or k > 2**20 or max(m * n, m * k, n * k) > 2**37:
        what = (
            f"the product is {show_axes(extent)}, beyond an m or n of 2^24, a k of 2^20, or a "
            "matrix of 2^37 elements"
        )
        raise unbuilt("/inputs", what)
    if route == "grid" and job.fractals.k > 2**16:
        what = f"k is {k}, above {2**16 * job.fractal_k} for this dtype on several cores"
        raise unbuilt("/inputs", what)
    if route in ("large", "small") and job.settings.outer_product:
        what = "schedule_type is OUTER_PRODUCT on several cores, while shape sets neither m nor n"
        raise unbuilt("/attrs/schedule_type", what)
