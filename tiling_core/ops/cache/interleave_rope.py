"""InterleaveRope, for the 64 rotated channels of DeepSeek's latent attention."""

from collections.abc import Callable
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A2_PART, A3_PART, Request, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    NO_PASSES,
    Deal,
    Fit,
    Passes,
    deal_rows,
    deal_runs,
    dealt_shares,
    describe_deal,
    describe_fit,
    describe_passes,
    fit_rows,
    in_passes,
)
from tiling_core.engines.shapes import check_copy_limits
from tiling_core.model.arith import KIB, ceil_div, runs
from tiling_core.model.errors import refusal
from tiling_core.model.hardware import LEAST_WORKSPACE_BYTES
from tiling_core.model.platforms import A2, A3, KIRIN, Platform
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted, listed
from tiling_core.ops.cache import GROUP
from tiling_core.ops.cache._rope.rules import sin_faults
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_FIXED_KEY, _ONE_ANGLE_KEY, _SHORT_KEY, _LONG_KEY = 1000, 2000, 3000, 4000
_HEAD_SIZE = 64
_LEAST_LONG_SEQUENCE = 512
_FIXED_SHAPE, _FIXED_ENTRIES_PER_CORE = (32, 32, 1, _HEAD_SIZE), 4
# What a row takes of the UB with its working buffers, without and with angles of its own.
_ROW_BYTES, _ROW_BYTES_WITH_ANGLES = 3 * KIB, 5 * KIB

_KEYS = {
    _FIXED_KEY: f"an x of {show_shape(_FIXED_SHAPE)}",
    _ONE_ANGLE_KEY: "one row of cos for each batch entry",
    _SHORT_KEY: f"fewer than {_LEAST_LONG_SEQUENCE} rows of cos for each batch entry",
    _LONG_KEY: f"{_LEAST_LONG_SEQUENCE} or more rows of cos for each batch entry",
}


class _Problem(NamedTuple):
    batch: int
    heads: int
    sequence: int
    cos_rows: int


def _check(call: Call) -> tuple[_Problem, Inferred]:
    check_copy_limits(call)
    x, cos = call.inputs["x"], call.inputs["cos"]
    faults = empty_faults(call, [x])
    if len(x.shape) != 4 or x.shape[-1] != _HEAD_SIZE:
        faults.append(shape_fault(x, f"be [batch, heads, positions, {_HEAD_SIZE}]"))
    if faults:
        raise refusal(*faults, *sin_faults(call))
    batch, heads, sequence, _ = x.shape
    cos_shapes = dict.fromkeys([(batch, 1, sequence, _HEAD_SIZE), (batch, 1, 1, _HEAD_SIZE)])
    if cos.shape not in cos_shapes:
        rule = f"be {listed(map(show_shape, cos_shapes))}, as x is {show_shape(x.shape)}"
        faults.append(shape_fault(cos, rule))
    if faults := faults + sin_faults(call):
        raise refusal(*faults)
    return _Problem(batch, heads, sequence, cos_rows=cos.shape[2]), {"y": (x.shape, x.dtype)}


class _Share(NamedTuple):
    """A core's batch entries, and its passes over the rows of each."""

    entries: int = 0
    rows: Passes = NO_PASSES


class _Plan(NamedTuple):
    key: int
    deal: Deal
    share: _Share = _Share()
    last_share: _Share = _Share()
    deals_rows: bool = False
    fit: Fit = Fit(room=0, row_bytes=0, rows=0)


def _long_sequence(problem: _Problem, platform: Platform) -> _Plan | Declined:
    if problem.cos_rows < _LEAST_LONG_SEQUENCE:
        return Declined(f"a batch entry has {counted(problem.cos_rows, 'row')} of cos")
    return _Plan(_LONG_KEY, deal_rows(problem.sequence, platform.aiv_cores))


def _fixed_shape(problem: _Problem, platform: Platform) -> _Plan | Declined:
    if (problem.batch, problem.heads, problem.sequence, _HEAD_SIZE) != _FIXED_SHAPE:
        return Declined("x has another shape")
    # Quirk: this launches 8 cores, however many there are.
    deal = deal_runs(problem.batch, platform.aiv_cores, _FIXED_ENTRIES_PER_CORE)
    return _Plan(_FIXED_KEY, deal, _Share(deal.per_core), _Share(deal.last))


def _share(entries: int, rows: int, fit: Fit) -> _Share:
    return _Share(entries, in_passes(rows, min(rows, fit.rows)))


def _deal_batch(key: int, batch: int, rows: int, cores: int, fit: Fit) -> _Plan:
    deal = deal_rows(batch, cores)
    return _Plan(key, deal, _share(deal.per_core, rows, fit), _share(deal.last, rows, fit), fit=fit)


def _one_angle(problem: _Problem, platform: Platform) -> _Plan | Declined:
    if problem.cos_rows > 1:
        return Declined("each position has its own row of cos")
    batch, rows, cores = problem.batch, problem.heads * problem.sequence, platform.aiv_cores
    fit = fit_rows(platform.ub_bytes - KIB, _ROW_BYTES)
    if batch >= min(cores, rows):
        return _deal_batch(_ONE_ANGLE_KEY, batch, rows, cores, fit)
    deal = deal_rows(rows, cores)
    share, last_share = _share(batch, deal.per_core, fit), _share(batch, deal.last, fit)
    return _Plan(_ONE_ANGLE_KEY, deal, share, last_share, deals_rows=True, fit=fit)


def _short_sequence(problem: _Problem, platform: Platform) -> _Plan:
    fit = fit_rows(platform.ub_bytes, _ROW_BYTES_WITH_ANGLES)
    return _deal_batch(_SHORT_KEY, problem.batch, problem.sequence, platform.aiv_cores, fit)


def _launch(_problem: _Problem, plan: _Plan) -> Launch:
    cores = plan.deal.cores
    return Launch(
        key=(plan.key, {}), block_dim=cores, workspaces=[LEAST_WORKSPACE_BYTES], struct=_STRUCT
    )


def _steps(problem: _Problem, plan: _Plan) -> list[str]:
    if plan.key == _FIXED_KEY:
        return [f"{plan.deal.cores} cores take {plan.deal.per_core} batch entries each."]
    if plan.key == _LONG_KEY:
        return [
            describe_deal(plan.deal, "position"),
            f"Only that count of cores is passed on: the kernel divides the {problem.sequence} "
            "positions among them again, and chooses its own passes.",
        ]
    rows = problem.heads * problem.sequence if plan.key == _ONE_ANGLE_KEY else problem.sequence
    divided = "the rows, as there are too few sequences" if plan.deals_rows else "the batch"
    return [
        f"The batch is {counted(problem.batch, 'sequence')} of {counted(rows, 'row')}, and the "
        f"{plan.deal.available} cores divide {divided}.",
        describe_deal(plan.deal, "row" if plan.deals_rows else "sequence"),
        describe_fit(*plan.fit),
        describe_passes(plan.share.rows, "In each sequence, a core's run"),
    ]


def _shares(problem: _Problem, readback: Readback) -> Shares:
    data, key = readback.decoded, readback.tiling_key
    cores, entries, last = data["numBlocks"], data["batchsPerBlock"], data["batchsLastBlock"]
    if key == _FIXED_KEY:
        return dealt_shares(problem.batch, cores, entries, last, "batch entries")
    if key == _LONG_KEY:
        each = ceil_div(data["seqLength"], cores)
        rest = data["seqLength"] - (cores - 1) * each
        return dealt_shares(problem.sequence, cores, each, rest, "positions")
    rows = runs(
        cores, entries * data["hiddenDimCountPerBlock"], last * data["hiddenDimCountLastBlock"]
    )
    tokens = problem.batch * problem.sequence
    if key == _SHORT_KEY:
        return Shares(rows, tokens, "tokens")
    return Shares(rows, tokens * problem.heads, "rows")


def _pass_members(suffix: str, share: str, core: str) -> list[Member]:
    rows = f"plan.{share}.rows"
    return [
        Member(INT64, f"hiddenDimLoops{suffix}", f"passes over {core}'s rows", f"{rows}.number"),
        Member(INT64, f"hiddenDimCountPerLoop{suffix}", "rows in such a pass", f"{rows}.each"),
        Member(INT64, f"hiddenDimCountLastLoop{suffix}", "rows in the last one", f"{rows}.last"),
    ]


_STRUCT = Struct(
    "InterleaveRopeTilingData",
    Member(INT64, "numBlocks", "cores that get work", "plan.deal.cores"),
    Member(INT64, "splitAxis", "1 where cores divide a batch entry's rows", "plan.deals_rows"),
    Member(INT64, "batchSize", "entries in the batch", "problem.batch"),
    Member(INT64, "numHead", "heads of a token", "problem.heads"),
    Member(INT64, "seqLength", "positions in a sequence", "problem.sequence"),
    Member(INT64, "hiddenDim", "channels in a head", _HEAD_SIZE),
    Member(INT64, "batchsPerBlock", "batch entries on a core", "plan.share.entries"),
    Member(INT64, "batchsLastBlock", "the same for the last core", "plan.last_share.entries"),
    *(Member(INT64, name, "unused", 0) for name in ("batchLoops", "batchPerLoop", "batchLastLoop")),
    Member(INT64, "hiddenDimCountPerBlock", "a core's rows of an entry", "plan.share.rows.length"),
    Member(INT64, "hiddenDimCountLastBlock", "the last core's", "plan.last_share.rows.length"),
    *_pass_members("PerBlock", "share", "a core"),
    *_pass_members("LastBlock", "last_share", "the last core"),
)


def _template(
    name: str, key: int, plan: Callable[[_Problem, Platform], _Plan | Declined]
) -> Template[_Problem, _Plan]:
    return Template(
        name=name, when=f"to {_KEYS[key]}", plan=plan, launch=_launch, steps=_steps, shares=_shares
    )


def _deepseek(part: str, tokens: int) -> Request:
    x, angles = (tensor("bfloat16", tokens, heads, 1, _HEAD_SIZE) for heads in (16, 1))
    return request(part, {"x": x, "cos": angles, "sin": angles})


_ROWS = [Row((dtype,) * 4) for dtype in ("float16", "bfloat16")]

OPERATOR = Operator(
    name="InterleaveRope",
    summary="Part a head's even channels from its odd ones, then rotate them by halves.",
    group=GROUP,
    notes="This is `torch_npu.npu_interleave_rope`. vllm-ascend makes each token a batch entry.",
    signature=Signature(
        inputs=[
            Port("x", "[batch, heads, positions, 64]"),
            Port("cos", "[batch, 1, positions or 1, 64]"),
            Port("sin", "the sines, shaped like cos"),
        ],
        outputs=[Port("y", "x, reordered and rotated")],
    ),
    tilers=[
        Tiler(
            rows={A2: _ROWS, A3: _ROWS},
            check=_check,
            templates=[
                _template("long-sequence", _LONG_KEY, _long_sequence),
                _template("fixed-shape", _FIXED_KEY, _fixed_shape),
                _template("one-angle", _ONE_ANGLE_KEY, _one_angle),
                _template("short-sequence", _SHORT_KEY, _short_sequence),
            ],
            wires=[Wire(PlainKey(_KEYS), [_STRUCT])],
        )
    ],
    unbuilt=KIRIN,
    examples={
        "DeepSeek-V3 on 8 cards, a prefill of 2048 tokens": _deepseek(A2_PART, 2048),
        "DeepSeek-V3 on 8 cards, a decode step of 4 tokens": _deepseek(A3_PART, 4),
    },
)
