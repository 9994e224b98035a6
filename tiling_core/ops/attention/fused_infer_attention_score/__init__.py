"""FusedInferAttentionScore: the attention that serving engines launch."""

from tiling_core.declare.operator import Operator
from tiling_core.ops.attention import GROUP
from tiling_core.ops.attention.fused_infer_attention_score.a2 import tiler as a2
from tiling_core.ops.attention.fused_infer_attention_score.a5 import tiler as a5
from tiling_core.ops.attention.fused_infer_attention_score.examples import EXAMPLES, NOTES
from tiling_core.ops.attention.fused_infer_attention_score.signature import SIGNATURE

OPERATOR = Operator(
    name="FusedInferAttentionScore",
    summary="Attention for serving: prefill and decode, grouped or latent heads, a paged KV cache.",
    group=GROUP,
    notes=NOTES,
    signature=SIGNATURE,
    tilers=[a2.TILER, a5.TILER],
    examples=EXAMPLES,
)
