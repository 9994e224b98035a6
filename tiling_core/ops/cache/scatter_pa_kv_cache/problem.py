"""The modes of ScatterPaKvCache, and the rules that hold on every family."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.declare.signature import Row
from tiling_core.engines.named_axes import LAYOUTS, Layout, rank_fault
from tiling_core.engines.shapes import check_copy_limits, check_not_empty
from tiling_core.model.dtypes import BITS, BYTES
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted, listed, quote

INDEX_DTYPES = ("int32", "int64")

_UNBUILT_MODES = ("Alibi", "Rope", "Omni", "Nct")
_NEW_TOKENS = LAYOUTS["TND"]
_SLOTS = Layout("T", ("T",))
_MERGED_NZ = Layout("PA_NZ", ("Bn", "N*D1", "Bs", "D0"))


def dtype_row(key: str, value: str, index: str) -> Row:
    return Row((key, key, index, value, value, index, index, index, key, value))


class Mode(Enum):
    PLAIN = "a slot holds all the heads of a token"
    KEYS_ONLY = "value_cache is a scalar, so only keys are written"
    NZ = "a page is cut into columns of 32 bytes"
    HEADS_FIRST = "a page holds the slots of one head after another"


class Side(NamedTuple):
    """Keys or values. `head_size` counts 4-bit elements in pairs, which take one byte."""

    new: Tensor
    cache: Tensor
    head_size: int
    token_elements: int
    element_bytes: int

    @property
    def token_bytes(self) -> int:
        return self.token_elements * self.element_bytes


class Problem(NamedTuple):
    mode: Mode
    tokens: int
    heads: int
    pages: int
    slots: int
    key: Side
    value: Side
    slot_mapping: Tensor

    @property
    def token_bytes(self) -> int:
        return self.key.token_bytes + self.value.token_bytes


def read_problem(
    call: Call, family_faults: Callable[[Call, Problem], list[Fault]]
) -> tuple[Problem, Inferred]:
    """`family_faults` may count on the tensors' ranks."""
    mode, inputs = _read_mode(call), call.inputs
    check_copy_limits(call)
    check_not_empty(inputs.values())
    key, key_cache, value, value_cache = (
        inputs["key"], inputs["key_cache"], inputs["value"], inputs["value_cache"]
    )  # fmt: skip
    layout = _cache_layout(mode, key_cache)
    if faults := _rank_faults(call, mode, layout):
        raise refusal(*faults)
    tokens, heads, _ = key.shape
    has_values = mode is not Mode.KEYS_ONLY
    problem = Problem(
        mode,
        tokens,
        heads,
        pages=key_cache.shape[0],
        slots=key_cache.shape[layout.axes.index("Bs")],
        key=_side(key, key_cache, heads, key.shape[-1]),
        value=_side(value, value_cache, heads, value.shape[-1] if has_values else 0),
        slot_mapping=inputs["slot_mapping"],
    )
    faults = _side_faults(call, problem, problem.key, layout)
    if has_values:
        faults += _value_faults(key, value) or _side_faults(call, problem, problem.value, layout)
    if faults := faults + family_faults(call, problem):
        raise refusal(*faults)
    return problem, {
        "key_cache": (key_cache.shape, key_cache.dtype),
        "value_cache": (value_cache.shape, value_cache.dtype),
    }


def _read_mode(call: Call) -> Mode:
    if call.attrs["cache_mode"] == "PA_NZ":
        return Mode.NZ
    mode, inputs, is_a5 = call.attrs["scatter_mode"], call.inputs, call.platform.family == A5
    if mode in _UNBUILT_MODES:
        raise unbuilt("/attrs/scatter_mode", f"scatter_mode is {quote(mode)}")
    allowed = ("None", "") if is_a5 else ("None", "NHSD", "")
    if mode not in allowed:
        rule = f"on {call.platform.name} it must be {listed(map(quote, allowed))}"
        raise refuse("/attrs/scatter_mode", f"scatter_mode is {quote(mode)}, but {rule}", allowed)
    if mode == "NHSD":
        return Mode.HEADS_FIRST
    if not is_a5:
        return Mode.PLAIN if inputs["value_cache"].shape else Mode.KEYS_ONLY
    if len(inputs["key"].shape) == 4 and "compress_lens" in inputs and "seq_lens" in inputs:
        what = "with compress_lens, seq_lens and a key of rank 4, Ascend950 compresses the tokens"
        raise unbuilt("/inputs/compress_lens", what)
    return Mode.PLAIN


def _cache_layout(mode: Mode, key_cache: Tensor) -> Layout:
    if mode is Mode.NZ:
        return LAYOUTS["PA_NZ"] if len(key_cache.shape) > len(_MERGED_NZ.axes) else _MERGED_NZ
    return LAYOUTS["PA_BNBD" if mode is Mode.HEADS_FIRST else "PA_BBND"]


def _rank_faults(call: Call, mode: Mode, cache: Layout) -> list[Fault]:
    layouts = {"key": _NEW_TOKENS, "slot_mapping": _SLOTS, "key_cache": cache}
    if mode is not Mode.KEYS_ONLY:
        layouts |= {"value": _NEW_TOKENS, "value_cache": cache}
    return [*filter(None, [rank_fault(call.inputs[name], each) for name, each in layouts.items()])]


def elements_per_unit(tensor: Tensor) -> int:
    """Give how many of a shape's elements the tiling counts as one."""
    return 2 if BITS[tensor.dtype] == 4 else 1


def _side(new: Tensor, cache: Tensor, heads: int, channels: int) -> Side:
    head_size = channels // elements_per_unit(new)
    return Side(new, cache, head_size, heads * head_size, BYTES[new.dtype])


def _value_faults(key: Tensor, value: Tensor) -> list[Fault]:
    if value.shape[:2] == key.shape[:2]:
        return []
    return [shape_fault(value, f"have the tokens and heads of key {show_shape(key.shape)}")]


def _side_faults(call: Call, problem: Problem, side: Side, layout: Layout) -> list[Fault]:
    new, cache, mode = side.new, side.cache, problem.mode
    head_size, per_unit = new.shape[-1], elements_per_unit(new)
    column = per_unit * BLOCK_BYTES // side.element_bytes
    if mode in (Mode.NZ, Mode.HEADS_FIRST) and head_size % column:
        rule = f"end in a multiple of {column}, so that a head is whole 32-byte blocks in this mode"
        return [shape_fault(new, rule)]
    if head_size % per_unit:
        return [shape_fault(new, f"end in an even head size, as {new.dtype} is stored in pairs")]
    columns = head_size // column
    sizes = {"Bn": problem.pages, "Bs": problem.slots, "N": problem.heads, "D": head_size}
    if mode is Mode.NZ:
        sizes |= {"D0": column, "D1": columns, "N*D1": problem.heads * columns}
    elif call.platform.family == A5:
        sizes["Bn"], sizes["Bs"] = cache.shape[:2]
    expected = layout.shape(sizes)
    return [] if cache.shape == expected else [_cache_fault(side, layout, expected, sizes)]


def _cache_fault(side: Side, layout: Layout, expected: Shape, sizes: dict[str, int]) -> Fault:
    return shape_fault(
        side.cache,
        f"be {show_shape(expected)}: that is {layout} for {counted(sizes['Bn'], 'page')} of "
        f"{counted(sizes['Bs'], 'slot')}, as {side.new.name} is {show_shape(side.new.shape)}",
    )


def mixed_dtype_faults(problem: Problem, where: str) -> list[Fault]:
    key, value = problem.key.new, problem.value.new
    if key.dtype == value.dtype:
        return []
    message = f"value is {value.dtype}, but must have key's dtype, {key.dtype}, {where}"
    return [Fault(f"{value.pointer}/dtype", message, [key.dtype])]
