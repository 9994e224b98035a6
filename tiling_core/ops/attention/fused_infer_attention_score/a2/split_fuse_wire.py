"""Split-fuse's struct, keys and launch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product, starmap

from tiling_core.declare.template import Figures, Launch
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import NO_PREBUILT_KERNEL, WORK_NOT_COVERED, WarningItem
from tiling_core.model.wording import counted
from tiling_core.ops.attention.fused_infer_attention_score.a2 import flash_decode
from tiling_core.ops.attention.fused_infer_attention_score.a2.flash_decode import Cuts
from tiling_core.ops.attention.fused_infer_attention_score.a2.route import Routed
from tiling_core.ops.attention.fused_infer_attention_score.a2.split_fuse import Plan, Tail
from tiling_core.ops.attention.fused_infer_attention_score.masks import clamped
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    BAND,
    CAUSAL,
    WINDOWED_FULL,
    Attention,
)
from tiling_core.ops.attention.fused_infer_attention_score.wording import graph_warnings
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import FLOAT, INT32, INT64, UINT32, UINT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

TASKS, FLASH, WIDE = "tasks in turn", "flash decoding", "wide decoding"

_BASE_KEY = 5 * 10**18 + 200000
_METHOD_TERMS = {TASKS: 0, FLASH: 10**17, WIDE: 2 * 10**17}
_CACHE_TERMS = {"TND": 0, "PA_BBH": 10**7, "PA_NZ": 10**7 + 10}
_DTYPE_TERMS = {"float16": 100, "bfloat16": 200}
_MASK_TERMS = {WINDOWED_FULL: 0, CAUSAL: 3, BAND: 5}
_SINK_TERM, _FAST_TERM, _LSE_TERM = 10**8, 10**4, 10**3
_CACHE_WORDS = {"TND": "not paged", "PA_BBH": "paged", "PA_NZ": "paged NZ"}
_MASK_WORDS = {WINDOWED_FULL: "no mask", CAUSAL: "causal", BAND: "window"}
_MASK_TYPES = {WINDOWED_FULL: 0, CAUSAL: 1, BAND: 3}
_CORE_ELEMENTS = 196608
_UNPAGED_BLOCK = 128
_GRAPH_PART_BYTES = 1024
_TABLE = (26,)


@dataclass(slots=True)
class Kernel:
    method: str
    cache: str
    dtype: str
    mode: int
    sink: bool
    fast: bool
    lse: bool

    @property
    def key(self) -> int:
        key = _BASE_KEY + _METHOD_TERMS[self.method] + _CACHE_TERMS[self.cache]
        key += _DTYPE_TERMS[self.dtype] + _MASK_TERMS[self.mode]
        return key + _SINK_TERM * self.sink + _FAST_TERM * self.fast + _LSE_TERM * self.lse

    @property
    def meaning(self) -> str:
        flags = {"sinks": self.sink, "inner_precise 1": self.fast, "softmax_lse": self.lse}
        words = [self.method, self.dtype, _CACHE_WORDS[self.cache], _MASK_WORDS[self.mode]]
        return "split-fuse: " + ", ".join(words + [word for word in flags if flags[word]])

    @property
    def is_reachable(self) -> bool:
        if self.method == TASKS:
            return not self.fast or (self.dtype == "float16" and not self.sink)
        if self.cache == "TND" or self.sink or self.fast:
            return False
        return self.mode != BAND if self.method == FLASH else not (self.mode or self.lse)


_FLAG = (False, True)
_ALL = product(_METHOD_TERMS, _CACHE_TERMS, _DTYPE_TERMS, _MASK_TERMS, _FLAG, _FLAG, _FLAG)
KERNELS = {kernel.key: kernel for kernel in starmap(Kernel, _ALL) if kernel.is_reachable}
_KEY = PlainKey({key: kernel.meaning for key, kernel in KERNELS.items()})


@dataclass(slots=True)
class _Fields:
    """`unit` is the elements of one of the workspace's buffers, over all cores."""

    call: Attention
    plan: Plan
    tail: Tail
    unit: int
    lse_bytes: int
    output_bytes: int


def _fields(figures: Figures) -> _Fields:
    attention, plan = figures.problem.attention, figures.plan
    lse_bytes = _lse_bytes(attention, plan)
    unit, output_bytes = _CORE_ELEMENTS * plan.cubes, lse_bytes * attention.heads.size
    return _Fields(attention, plan, plan.tail or Tail(), unit, lse_bytes, output_bytes)


def _lse_bytes(attention: Attention, plan: Plan) -> int:
    if not attention.lengths.known:
        return _GRAPH_PART_BYTES * plan.cubes * attention.heads.query
    return 4 * plan.cuts.part_lines if plan.cuts else 0


def _cores_needed(fields: _Fields) -> int:
    if not fields.call.lengths.known:
        return fields.plan.cubes
    return fields.plan.cuts.needed if fields.plan.cuts else 0


@dataclass(slots=True)
class _Decoding:
    call: Attention
    cuts: Cuts

    def sequences(self, rows: Iterator[int]) -> list[int]:
        return [row // self.call.heads.kv for row in rows]

    def kv_heads(self, rows: Iterator[int]) -> list[int]:
        return [row % self.call.heads.kv for row in rows]

    def starts(self) -> Iterator[int]:
        return (span.start.row for span in self.cuts.spans)

    def ends(self) -> Iterator[int]:
        return (span.end.row for span in self.cuts.spans)

    def splits(self) -> Iterator[int]:
        return (split.row for split in self.cuts.splits)


def _decoding(fields: _Fields) -> _Decoding | None:
    return _Decoding(fields.call, fields.plan.cuts) if fields.plan.cuts else None


def _column(name: str, meaning: str, source: Callable[[_Decoding], list[int]] | None) -> Member:
    return Member(INT64 if name.endswith("Offset") else INT32, name, meaning, source, _TABLE)


_CORES = Struct(
    "coreNode",
    _column("startBIdx", "each core's first sequence", lambda d: d.sequences(d.starts())),
    _column("startN1Idx", "its first KV head", lambda d: d.kv_heads(d.starts())),
    _column("startS1Idx", "its first block of query tokens: 0", None),
    _column("startS2Idx", "its first KV block", lambda d: [s.start.block for s in d.cuts.spans]),
    _column("endBIdx", "its last sequence", lambda d: d.sequences(d.ends())),
    _column("endN1Idx", "its last KV head", lambda d: d.kv_heads(d.ends())),
    _column("endS1Idx", "its last block of query tokens: 0", None),
    _column(
        "endS2Idx", "one past its last KV block", lambda d: [s.end.block for s in d.cuts.spans]
    ),
    _column(
        "firstSplitKVTaskLseOffset",
        "floats before its first partial log-sum-exp",
        lambda d: d.cuts.offsets,
    ),
    _column(
        "firstSplitKVTaskOOffset",
        "floats before its first partial output",
        lambda d: [offset * d.call.heads.size for offset in d.cuts.offsets],
    ),
    zeroed=True,
)
_SPLITS = Struct(
    "splitNode",
    _column("batchIdx", "each split row's sequence", lambda d: d.sequences(d.splits())),
    _column(
        "headStartIdx",
        "its first query head",
        lambda d: [head * d.call.heads.group for head in d.kv_heads(d.splits())],
    ),
    _column(
        "headEndIdx",
        "one past its last query head",
        lambda d: [(head + 1) * d.call.heads.group for head in d.kv_heads(d.splits())],
    ),
    _column("qStartIdx", "its first query token: 0", None),
    _column(
        "qEndIdx",
        "its query tokens",
        lambda d: [d.call.lengths.queries[sequence] for sequence in d.sequences(d.splits())],
    ),
    _column("splitNum", "its parts", lambda d: [split.parts for split in d.cuts.splits]),
    _column(
        "lseTaskOffset",
        "floats before its partial log-sum-exps",
        lambda d: [split.offset for split in d.cuts.splits],
    ),
    _column(
        "oTaskOffset",
        "floats before its partial outputs",
        lambda d: [split.offset * d.call.heads.size for split in d.cuts.splits],
    ),
    zeroed=True,
)
STRUCT = Struct(
    "FAInferTilingData",
    Member(UINT32, "numHeads", "query heads", "call.heads.query"),
    Member(UINT32, "embeddingSize", "the head size of query and key", "call.heads.size"),
    Member(UINT32, "embeddingSizeV", "the head size of value", "call.heads.size"),
    Member(UINT32, "numBlocks", "key's pages, or its tokens", lambda f: f.call.frame.key.shape[0]),
    Member(UINT32, "blockSize", "tokens in a page", lambda f: f.call.frame.page or _UNPAGED_BLOCK),
    Member(UINT32, "maxQSeqlen", "unused"),
    Member(UINT32, "maxKvSeqlen", "unused"),
    Member(UINT32, "kvHeads", "KV heads", "call.heads.kv"),
    Member(UINT32, "batch", "sequences", "call.lengths.query_entries"),
    Member(UINT32, "maxNumBlocksPerBatch", "block_table's columns", "call.frame.table_columns"),
    Member(UINT32, "firstBatchTaskNum", "the first sequence's tasks", "plan.first_tasks"),
    Member(UINT32, "totalTaskNum", "all sequences' tasks", "plan.tasks"),
    Member(
        UINT32, "maskType", "0 none, 1 causal, 3 a window", lambda f: _MASK_TYPES[f.call.mask.mode]
    ),
    Member(UINT64, "mm1OutSize", "workspace bytes for scores", lambda f: 4 * f.unit),
    Member(UINT64, "smOnlineOutSize", "workspace bytes for probabilities", lambda f: 2 * f.unit),
    Member(UINT64, "mm2OutSize", "workspace bytes for weighted values", lambda f: 4 * f.unit),
    Member(UINT64, "UpdateSize", "workspace bytes for the running output", lambda f: 4 * f.unit),
    Member(
        UINT64,
        "workSpaceSize",
        "the sum of the workspace's six parts",
        lambda f: 14 * f.unit + f.lse_bytes + f.output_bytes,
    ),
    Member(FLOAT, "scaleValue", "the factor on the scores", "call.scale"),
    Member(UINT64, "pseQ", "rows of a position bias"),
    Member(UINT64, "pseKv", "columns of a position bias"),
    Member(UINT32, "padding3", "unused"),
    Member(INT64, "preToken", "pre_tokens", lambda f: clamped(f.call.attrs["pre_tokens"])),
    Member(INT64, "nextToken", "next_tokens", lambda f: clamped(f.call.attrs["next_tokens"])),
    Member(UINT32, "sparseMode", "sparse_mode", "call.mask.mode"),
    Member(UINT64, "splitLseTotalSize", "workspace bytes for partial log-sum-exps", "lse_bytes"),
    Member(UINT64, "splitOTotalSize", "workspace bytes for partial outputs", "output_bytes"),
    Member(
        UINT32, "totalSplitNodeNum", "split rows", lambda f: f.plan.cuts and len(f.plan.cuts.splits)
    ),
    Member(UINT32, "needCoreNum", "cube cores that flash decoding launches, or 0", _cores_needed),
    Member(UINT32, "mainLoopTaskNum", "wide decoding's tasks in full rounds", "tail.main_tasks"),
    Member(UINT32, "tailLoopTaskNum", "its tasks after those", "tail.tasks"),
    Member(UINT32, "tailStartBatch", "the sequence at which they start", "tail.sequence"),
    Member(UINT32, "tailStartN2", "the KV head at which they start", "tail.kv_head"),
    Member(UINT32, "tailKvNBlockTile", "1 if they are single KV heads", "tail.single"),
    Member(_CORES, "coreInfo", "flash decoding's range for each cube core", _decoding),
    Member(_SPLITS, "splitInfo", "the rows that it splits", _decoding),
    source=_fields,
    zeroed=True,
)
WIRE = Wire(_KEY, [STRUCT])


def launch(routed: Routed, plan: Plan) -> Launch:
    attention = routed.attention
    method = FLASH if plan.cuts else WIDE if plan.tail else TASKS
    cache, dtype = attention.frame.cache.name, attention.frame.query.dtype
    fast, lse = attention.attrs["inner_precise"] == 1, attention.writes_lse
    kernel = Kernel(method, cache, dtype, attention.mask.mode, attention.has_sink, fast, lse)
    part_bytes = _lse_bytes(attention, plan) * (1 + attention.heads.size)
    return Launch(
        key=_KEY.pack(kernel.key),
        block_dim=(plan.cuts and plan.cuts.needed) or plan.cubes,
        workspaces=[WORKSPACE_BYTES + 16 * _CORE_ELEMENTS * plan.cubes + part_bytes],
        struct=STRUCT,
        warnings=[*graph_warnings(attention), *_warnings(attention, plan, kernel)],
        schedule_mode=1,
    )


def _warnings(attention: Attention, plan: Plan, kernel: Kernel) -> Iterator[WarningItem]:
    if kernel.fast and (attention.frame.paged or attention.mask.tensor):
        yield NO_PREBUILT_KERNEL.warning(
            "no kernel is built for inner_precise 1 with a mask or a paged cache; use 0"
        )
    if kernel.method == WIDE and kernel.cache == "PA_NZ":
        yield NO_PREBUILT_KERNEL.warning("no kernel is built for wide decoding on a rank-5 cache")
    if plan.cuts and 0 in attention.lengths.keys:
        rows = flash_decode.rows_of(attention)
        reached = {row for span in plan.cuts.spans for row, _, _ in flash_decode.held(rows, span)}
        if missed := len(rows) - len(reached):
            yield WORK_NOT_COVERED.warning(
                f"no core holds {counted(missed, 'KV head')} of sequences without keys, so that "
                "part of the output is not zeroed"
            )
