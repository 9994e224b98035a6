"""ApplyRotaryPosEmb, with one tiler for each generation of vector unit."""

from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import one_of
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.model.platforms import ASCEND_310P, KIRIN
from tiling_core.ops.cache import GROUP
from tiling_core.ops.cache.apply_rotary_pos_emb import a2, a5

_NOTES = """\
This is `torch_npu.npu_apply_rotary_pos_emb`. B is the batch, S the positions, N the heads and D \
the head size. `cos` has one head, and where it has fewer channels than `query`, only those turn.

A2 and A3 take layouts 1 and 4, head sizes of 64 and 128, and always rotate by halves. There CANN \
remembers the first core count that it sees in a process; the answer is that of a first call."""


def _qwen3(part: str, *tokens: int, **attrs: int) -> Request:
    heads = {"query": 32, "key": 8, "cos": 1, "sin": 1}
    inputs = {name: tensor("bfloat16", *tokens, count, 128) for name, count in heads.items()}
    return request(part, inputs, **attrs)


OPERATOR = Operator(
    name="ApplyRotaryPosEmb",
    summary="Rotate query and key in place, by given cosines and sines.",
    group=GROUP,
    notes=_NOTES,
    signature=Signature(
        inputs=[
            Port("query", "the query heads of each token"),
            Port("key", "the key heads of each token"),
            Port("cos", "a row of cosines for each token"),
            Port("sin", "the sines, shaped like cos"),
        ],
        outputs=[Port("query", "query, rotated"), Port("key", "key, rotated")],
        attrs=[
            Attr("layout", "int", "the axes: 1 BSND, 2 SBND, 3 BNSD, 4 TND", default=1),
            Attr(
                "rotary_mode",
                "string",
                "which channels pair up: half, interleave or quarter",
                default="half",
            ),
        ],
    ),
    tilers=[a2.TILER, a5.TILER],
    unbuilt=[ASCEND_310P, *KIRIN],
    deduce=[one_of("layout", 1, 2, 3, 4)],
    examples={
        "Qwen3-8B, a prefill of 2048 tokens": _qwen3(A2_PART, 1, 2048),
        "Qwen3-8B, a decode step of 16 tokens": _qwen3(A2_PART, 1, 16),
        "Qwen3-8B, 256 packed tokens on Ascend950": _qwen3(A5_PART, 256, layout=4),
    },
)
