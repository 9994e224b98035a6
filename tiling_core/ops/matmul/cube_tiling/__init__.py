"""CubeTiling: the toolkit's matmul tiling library, as the author of a custom kernel calls it."""

from collections.abc import Iterator

from tiling_core.declare.examples import A2_PART, A5_PART, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.template import Launch, Template
from tiling_core.engines.cube.hazards import BUFFER_OVERFLOW
from tiling_core.engines.cube.job import Job, block_bytes, show_axes
from tiling_core.engines.cube.library import Search, route_of, search
from tiling_core.engines.cube.settings import NOT_SET, UNSET, Axes
from tiling_core.engines.cube.wire import TCUBE_TILING
from tiling_core.model.hazards import WORK_NOT_COVERED, Hazard, WarningItem
from tiling_core.model.platforms import all_families
from tiling_core.model.wording import listed
from tiling_core.ops.matmul import GROUP
from tiling_core.ops.matmul.cube_tiling import explain
from tiling_core.ops.matmul.cube_tiling.rules import check
from tiling_core.ops.matmul.cube_tiling.signature import ROWS, SIGNATURE
from tiling_core.wire.structs import Struct
from tiling_core.wire.wires import Wire

_FIX_SPLIT_IGNORED = Hazard(
    "fix_split_ignored", "The base block is not the one that fix_split asks for."
)

_STRUCT = Struct(TCUBE_TILING.name, *TCUBE_TILING.members, source="plan.tiling")


def _launch(job: Job, found: Search) -> Launch:
    return Launch(
        key=None,
        block_dim=found.tiling.cores,
        workspaces=[],
        struct=_STRUCT,
        warnings=[*_warnings(job, found)],
        schedule_mode=None,
    )


def _warnings(job: Job, found: Search) -> Iterator[WarningItem]:
    tiling = found.tiling
    if job.settings.fix_split != NOT_SET:
        yield from _fix_split_warnings(job, Axes(tiling.base_m, tiling.base_n, tiling.base_k))
    if faults := [*_overflows(job, found)]:
        advice = "fix a smaller block with fix_split"
        if found.choices.is_quick:
            advice = "the quick routes check nothing, so set shape"
        yield BUFFER_OVERFLOW.warning(f"{listed(faults, 'and')}; {advice}")
    _, _, k_cut = found.choices.cuts
    covered = tiling.core_k * k_cut
    if job.cores > 1 and covered < job.whole.k:
        message = (
            f"the cores' tiles span {covered} of a K of {job.whole.k}, because split_k takes "
            "8-bit floats for 16-bit ones; turn it off, or double singleCoreK"
        )
        yield WORK_NOT_COVERED.warning(message)


def _fix_split_warnings(job: Job, base: Axes) -> Iterator[WarningItem]:
    fixed = job.settings.fix_split
    if any(asked not in (UNSET, got) for asked, got in zip(fixed, base, strict=True)):
        why = "the library checks its k, but never uses it"
        if route_of(job) == "small":
            why = "the quick route for small outputs drops it; set shape to avoid that route"
        elif fixed.m not in (UNSET, base.m) or fixed.n not in (UNSET, base.n):
            why = "OUTER_PRODUCT halves a block of which L0C does not hold two"
        message = f"fix_split is {[*fixed]}, but the base block is {show_axes(base)}: {why}"
        yield _FIX_SPLIT_IGNORED.warning(message)


def _overflows(job: Job, found: Search) -> Iterator[str]:
    tiling, buffers = found.tiling, job.settings.buffers
    least_buffers = 2 if found.choices.is_quick else 1
    if 0 in (tiling.base_k, tiling.step_ka, tiling.step_kb, tiling.step_n):
        yield (
            f"L1 gets no block of an operand (the base block's K is {tiling.base_k}, and a load "
            f"has {tiling.step_ka} of A and {tiling.step_kb * tiling.step_n} of B)"
        )
    a_size, b_size = block_bytes(job, tiling.base_m, tiling.base_n, tiling.base_k)
    needs = (
        ("L1", tiling.l1_bytes, buffers.l1),
        ("L0A", max(tiling.l0a_buffers, least_buffers) * a_size, buffers.l0a),
        ("L0B", max(tiling.l0b_buffers, least_buffers) * b_size, buffers.l0b),
        ("L0C", tiling.l0c_bytes, buffers.l0c),
    )
    for name, size, room in needs:
        if size > room:
            yield f"the blocks take {size} bytes of {name}, which has {room}"


_TEMPLATE = Template(
    name="MatmulTiling",
    when="to all three of the library's classes",
    cores="cube",
    plan=lambda job, _: search(job),
    launch=_launch,
    steps=explain.steps,
    shares=explain.shares,
    grid=explain.grid,
)

_NOTES = """\
CANN has no operator of this name. It stands for `MultiCoreMatmulTiling`, `MatmulApiTiling` and
`BatchMatmulTiling`: each attribute names its setter, and the answer is what `GetTiling` gives.

- For M, N, K and a dtype, give `a` as `[M, K]`, `b` as `[K, N]`, and `dim`. A weight stored
  `[N, K]` takes `trans_b`. One in fractals keeps its shape, and takes `"format": "FRACTAL_NZ"`.
- `dim` is 1 unless set, whatever the part has. The toolkit's samples pass the vector cores.
- Code that never calls `SetShape` is `"shape": [-1, -1, -1]`, and may tile differently.
- `SetSplitRange`, `SetSingleRange` and `SetDoubleBuffer` change nothing, so they have no attribute.
- The kernel's author lays the tiles on the cores. `/explain` follows the toolkit's samples.
"""

OPERATOR = Operator(
    name="CubeTiling",
    summary="Fill the TCubeTiling of a custom kernel, as the toolkit's matmul tiling library does.",
    group=GROUP,
    notes=_NOTES,
    signature=SIGNATURE,
    tilers=[
        Tiler(
            rows=ROWS,
            check=check,
            templates=[_TEMPLATE],
            wires=[Wire(None, [_STRUCT])],
            hazards=[_FIX_SPLIT_IGNORED, BUFFER_OVERFLOW],
        )
    ],
    unbuilt=[family for family in all_families() if family not in ROWS],
    examples={
        "Llama-3-8B's QKV projection of 1024 tokens, on 20 cores": request(
            A2_PART,
            {"a": tensor("float16", 1024, 4096), "b": tensor("float16", 4096, 6144)},
            dim=20,
        ),
        "Qwen2.5-7B's QKV projection, with a bias and a transposed FRACTAL_NZ weight": request(
            A5_PART,
            {
                "a": tensor("bfloat16", 2048, 3584),
                "b": tensor("bfloat16", 4608, 3584) | {"format": "FRACTAL_NZ"},
                "bias": tensor("float32", 4608),
            },
            trans_b=True,
            c_dtype="bfloat16",
            dim=32,
        ),
        "Attention's Q K^T for one head of Llama-3, with a fixed block": request(
            A2_PART,
            {"a": tensor("float16", 128, 128), "b": tensor("float16", 1024, 128)},
            tiling_class="MatmulApiTiling",
            trans_b=True,
            fix_split=[128, 128, -1],
        ),
    },
)
