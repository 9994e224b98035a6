"""From a sound request to the work to be scheduled, within the service's limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import add
from typing import Any

from tiling_core.declare.call import Call
from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.costs import BY_COST
from tiling_core.engines.attention.geometry import Geometry, Window
from tiling_core.engines.attention.rows import MAX_ROWS
from tiling_core.model.arith import MIB, signed, unsigned
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.hazards import VALUE_WRAPPED, WORK_NOT_COVERED
from tiling_core.ops.attention._flash.attrs import CAUSAL, NO_MASK, WINDOW
from tiling_core.ops.attention._flash.tile import Tile, choose_tile
from tiling_core.ops.attention.flash_attn_metadata.rules import Lengths

MAX_HEADS = 2**17
MAX_SECTIONS = 512
MAX_OUTPUT_BYTES = 4 * MIB
CACHE_BYTES = 96 * MIB


@dataclass(slots=True)
class Workload:
    """A head is one KV head of one sequence, and `sections` are runs of heads that share the L2.

    `output_words` is the length of the output, if the request gave it.
    """

    tile: Tile
    why: str
    batch: int
    query_heads: int
    has_work: bool
    blocks: Blocks
    sections: list[range]
    output_words: int | None


def read_workload(call: Call, q: Lengths | None, kv: Lengths | None) -> Workload:
    attrs = _narrowed_attrs(call)
    batch = len(q.values) if q else unsigned(attrs["batch_size"], 32)
    kv_heads, source = attrs["num_heads_kv"], f"/inputs/{q.source}" if q else "/attrs/batch_size"
    if batch * kv_heads > MAX_HEADS:
        pointer = source if batch > kv_heads else "/attrs/num_heads_kv"
        raise too_large(pointer, f"{batch} sequences x {kv_heads} KV heads", MAX_HEADS, "heads")
    query_lengths = _lengths(call, q, batch, attrs["max_seqlen_q"])
    kv_lengths = _lengths(call, kv, batch, attrs["max_seqlen_kv"])
    left, right = unsigned(attrs["win_left"], 32), unsigned(attrs["win_right"], 32)
    reach = {NO_MASK: right, CAUSAL: left + right, WINDOW: left}[attrs["mask_mode"]]
    tile, why = choose_tile(attrs["head_dim"], attrs["max_seqlen_q"], attrs["max_seqlen_kv"], reach)
    group, window = attrs["num_heads_q"] // kv_heads, _window(attrs["mask_mode"], left, right)
    height = tile.rows * (call.platform.aiv_cores // call.platform.aic_cores)
    geometry = Geometry(kv_heads, group, height, tile.tokens, window, attrs["layout_q"] == "BNSD")
    source = f"/inputs/{q.source}" if q else "/attrs/max_seqlen_q"
    lines = _lines(call, geometry, query_lengths, source)
    sections = [range(batch * kv_heads)]
    has_work = any(map(min, lines, kv_lengths))
    if has_work and max(lines) > geometry.height:
        tokens = [*map(add, query_lengths, kv_lengths)]
        sections = _sections(tokens, attrs, call.platform.aic_cores, source)
    blocks = Blocks(BY_COST, geometry, query_lengths, kv_lengths)
    words = given.shape[0] if (given := call.given_output) else None
    return Workload(tile, why, batch, attrs["num_heads_q"], has_work, blocks, sections, words)


def too_large(pointer: str, size: str, limit: int, what: str) -> TilingError:
    message = f"{size} is past this service's limit for one schedule, which is {limit} {what}"
    return refuse(pointer, message, code="not_covered")


def _window(mask_mode: int, left: int, right: int) -> Window | None:
    if mask_mode == CAUSAL:
        return Window(left, 0, left_from_end=False, right_from_end=True)
    if mask_mode == WINDOW:
        return Window(left, right, left_from_end=True, right_from_end=True)
    return None


def _narrowed_attrs(call: Call) -> dict[str, Any]:
    attrs = call.attrs.copy()
    for name, value in call.attrs.items():
        if type(value) is int and not -(2**31) <= value < 2**31:
            attrs[name] = signed(value, 32)
            message = f"{name} is {value}, which upstream narrows to the int32 {attrs[name]}"
            call.warnings.append(VALUE_WRAPPED.warning(message))
    return attrs


def _lengths(call: Call, given: Lengths | None, batch: int, longest: int) -> Sequence[int]:
    if given is None:
        return [unsigned(longest, 32)] * batch
    lengths = given.values[:batch] if len(given.values) > 1 else [sum(given.values)] * batch
    if lengths and (largest := max(lengths)) >> 32:
        message = f"{given.source} gives the length {largest}, of which upstream keeps 32 bits"
        call.warnings.append(VALUE_WRAPPED.warning(message))
        return [unsigned(length, 32) for length in lengths]
    return lengths


def _lines(call: Call, geometry: Geometry, query_lengths: Sequence[int], source: str) -> list[int]:
    """Stack each sequence's query heads into lines, and refuse too many rows of them."""
    lines = [geometry.group * length for length in query_lengths]
    if lines and (largest := max(lines)) >> 32:
        message = f"a KV head has {largest} query lines, of which upstream keeps 32 bits"
        call.warnings.append(VALUE_WRAPPED.warning(message))
        call.warnings.append(WORK_NOT_COVERED.warning("the lines cut off are not scheduled"))
        lines = [unsigned(count, 32) for count in lines]
    height = geometry.height
    if (rows := sum([(count + height - 1) // height for count in lines])) > MAX_ROWS:
        raise too_large(source, f"{rows} rows of {height} query lines", MAX_ROWS, "rows")
    return lines


def _sections(tokens: list[int], attrs: Mapping[str, Any], cubes: int, source: str) -> list[range]:
    """Start a new section before each head that would take the last one past the cache."""
    kv_heads, token_bytes = attrs["num_heads_kv"], 4 * attrs["head_dim"]
    total = len(tokens) * kv_heads
    if max(tokens) * token_bytes <= CACHE_BYTES // cubes:
        return [range(total)]
    starts, held, head = [0], 0, 0
    while head < total:
        each, left = tokens[head // kv_heads] * token_bytes, kv_heads - head % kv_heads
        if held and held + each > CACHE_BYTES:
            starts.append(head)
            held = 0
            if len(starts) > MAX_SECTIONS:
                size = f"{sum(tokens) * kv_heads * token_bytes // MIB} MiB of q, k, v and output"
                raise too_large(source, size, MAX_SECTIONS, "sections of 96 MiB")
        taken = min(left, max((CACHE_BYTES - held) // each, 1)) if each else left
        held += taken * each
        head += taken
    return [*map(range, starts, [*starts[1:], total])]
