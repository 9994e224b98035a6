"""Cast on Ascend950: a run of elements for each core, converted in passes through UB."""

from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.movement import check_scope, shapes_differ
from tiling_core.engines.rows import Passes, in_passes
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import KIB, ceil_div, round_down
from tiling_core.model.dtypes import BITS
from tiling_core.model.errors import refusal
from tiling_core.model.hardware import REGISTER_BYTES, WORKSPACE_BYTES
from tiling_core.model.platforms import A5, Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement.cast.kernels import ROWS, Kernel, choose_kernel
from tiling_core.wire.keys import PackedKey, Param
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_BITS_PER_CORE = 4 * KIB * 8
_REGISTER_BITS = REGISTER_BYTES * 8
_BUFFER_SETS = 2
# A core's run starts on a byte, even for elements of one bit.
_RUN_STEP = 8
# This one conversion runs on threads, which need a part of the UB as their cache.
_ON_THREADS, _CACHE_BYTES = ("int64", "float64"), 32 * KIB


class _Problem(NamedTuple):
    elements: int
    dtypes: tuple[str, str]
    kernel: Kernel

    @property
    def input_bits(self) -> int:
        return BITS[self.dtypes[0]]


class _Plan(NamedTuple):
    """`passes` are those of each core but the last."""

    ub_bytes: int
    worthwhile_cores: int
    split: Split
    passes: Passes
    last_core_passes: Passes
    per_turn: int

    def turns(self, elements: int) -> int:
        return ceil_div(elements, self.per_turn) if self.per_turn else 0


_KEY = PackedKey(Param("id", 8, (0,), "always 0: the dtypes choose the kernel"))
_STRUCT = Struct(
    "CastTilingData",
    Member(INT64, "blockNum", "cores launched", "plan.split.cores"),
    Member(INT64, "ubFormer", "elements in a full pass through UB", "plan.passes.each"),
    Member(INT64, "blockFormer", "elements on each core but the last", "plan.split.per_core"),
    Member(INT64, "ubLoopOfFormerBlock", "passes on each of those cores", "plan.passes.number"),
    Member(INT64, "ubLoopOfTailBlock", "passes on the last core", "plan.last_core_passes.number"),
    Member(INT64, "ubTailOfFormerBlock", "elements in a core's final pass", "plan.passes.last"),
    Member(INT64, "ubTailOfTailBlock", "the same for the last core", "plan.last_core_passes.last"),
    Member(INT64, "regCopyInStep", "elements in a register load, or 0", "problem.kernel.per_load"),
    Member(INT64, "regCopyOutStep", "elements in a store, or 0", "problem.kernel.per_store"),
    Member(
        INT64,
        "ubFormerRegLoop",
        "turns of the register loop in a full pass; 0 without such a loop",
        lambda figures: figures.plan.turns(figures.plan.passes.each),
    ),
    Member(
        INT64,
        "ubTailOfFormerRegLoop",
        "its turns in a core's final pass",
        lambda figures: figures.plan.turns(figures.plan.passes.last),
    ),
    Member(
        INT64,
        "ubTailOfTailRegLoop",
        "the same for the last core",
        lambda figures: figures.plan.turns(figures.plan.last_core_passes.last),
    ),
)


def _check(call: Call) -> tuple[_Problem, Inferred]:
    check_scope(call)
    x, given = call.inputs["x"], call.given_output
    target, kernel = choose_kernel(call)
    faults = empty_faults(call, [x])
    # Quirk: upstream takes a tensor of one element for a match with any shape.
    if given and given.shape != x.shape and 1 not in (x.elements, given.elements):
        faults += shapes_differ(given, x)
    if target == "int4" and x.shape and x.shape[-1] % 2:
        faults.append(shape_fault(x, "end in an even dimension, as int4 is stored in pairs"))
    if faults:
        raise refusal(*faults)
    return _Problem(x.elements, (x.dtype, target), kernel), {"y": (x.shape, target)}


def _plan(problem: _Problem, platform: Platform) -> _Plan:
    kernel, bits = problem.kernel, problem.input_bits
    ub_bytes = platform.ub_bytes - (_CACHE_BYTES if problem.dtypes == _ON_THREADS else 0)
    fitting = (ub_bytes - kernel.reserved_bytes) * 8 // (_BUFFER_SETS * kernel.ub_bits)
    per_pass = round_down(fitting, _REGISTER_BITS // bits)
    cores = min(platform.aiv_cores, ceil_div(problem.elements * bits, _BITS_PER_CORE))
    split = split_across_cores(problem.elements, cores, _RUN_STEP)
    return _Plan(
        ub_bytes=ub_bytes,
        worthwhile_cores=cores,
        split=split,
        passes=in_passes(split.per_core, per_pass),
        last_core_passes=in_passes(split.last, per_pass),
        per_turn=kernel.per_turn,
    )


def _launch(problem: _Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEY.pack(0),
        block_dim=plan.split.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=_STRUCT,
        local_memory_size=plan.ub_bytes if problem.dtypes == _ON_THREADS else 0,
    )


def _steps(problem: _Problem, plan: _Plan) -> list[str]:
    (source, target), kernel = problem.dtypes, problem.kernel
    steps = [
        f"x has {counted(problem.elements, 'element')} of {source}. A core is worth starting for "
        f"{_BITS_PER_CORE // 8 // KIB} KiB of them, which allows "
        f"{counted(plan.worthwhile_cores, 'core')}.",
        describe_split(plan.split, problem.elements, plan.worthwhile_cores, _RUN_STEP),
        f"The kernel for {target} keeps {kernel.reserved_bytes} of {plan.ub_bytes} bytes of UB "
        f"back, and needs {kernel.ub_bits} bits for an element in each of two sets of buffers. In "
        f"whole registers of x, a pass holds {plan.passes.each} elements, so a core makes "
        f"{plan.passes.number} and the last core {plan.last_core_passes.number}.",
    ]
    if problem.dtypes == _ON_THREADS:
        steps.append(
            f"It runs on threads, whose cache takes {_CACHE_BYTES // KIB} KiB of the UB; the rest "
            "is the launch's local memory size."
        )
    if kernel.per_turn:
        steps.append(f"Within a pass, a turn of its register loop converts {kernel.per_turn}.")
    return steps


def _shares(problem: _Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    full_passes = (members["ubLoopOfFormerBlock"] - 1) * members["ubFormer"]
    last_full_passes = (members["ubLoopOfTailBlock"] - 1) * members["ubFormer"]
    each = [full_passes + members["ubTailOfFormerBlock"]] * (members["blockNum"] - 1)
    return Shares([*each, last_full_passes + members["ubTailOfTailBlock"]], problem.elements)


TILER = Tiler(
    rows={A5: ROWS},
    check=_check,
    templates=[Template(name="Cast", plan=_plan, launch=_launch, steps=_steps, shares=_shares)],
    wires=[Wire(_KEY, [_STRUCT])],
)
