"""Each family of operators through /batch, against the floor's requests."""

import random
from functools import partial
from statistics import median

from benchmarks.common import accepted, alternate, at_least, heading, ratio
from benchmarks.load import FLOOR, SERVICE, as_batch, batch_seconds, mix, requests_a_second, serving

_LINES = 2000

# By family: its least ratio to the floor, and its operators or groups.
FAMILIES: dict[str, tuple[float, tuple[str, ...]]] = {
    "CubeTiling": (1, ("CubeTiling",)),
    "MatMulV3": (1, ("MatMulV3",)),
    "BatchMatMulV3": (1, ("BatchMatMulV3",)),
    "TransposeBatchMatMul": (1, ("TransposeBatchMatMul",)),
    "GroupedMatmul": (1, ("GroupedMatmul",)),
    "QuantBatchMatmulV3": (1, ("QuantBatchMatmulV3",)),
    "FusedInferAttentionScore": (1, ("FusedInferAttentionScore",)),
    "rotary embeddings": (
        2, ("RotaryPositionEmbedding", "ApplyRotaryPosEmb", "RopeWithSinCosCache", "InterleaveRope")
    ),
    "ScatterPaKvCache": (2, ("ScatterPaKvCache",)),
    "RMS norms": (2, ("RmsNorm", "GemmaRmsNorm", "AddRmsNorm", "InplaceAddRmsNorm")),
    "RmsNormGrad": (2, ("RmsNormGrad",)),
    "layer norms": (2, ("LayerNormV3", "LayerNormV4")),
    "SwiGlu": (2, ("SwiGlu", "SwiGluGrad")),
    "MoE gating": (2, ("MoeGatingTopK", "MoeGatingTopKSoftmax")),
    "MoE routing": (2, ("MoeInitRoutingV3", "MoeTokenUnpermute", "MoeFinalizeRoutingV2")),
    "quantisation": (2, ("DynamicQuant", "DynamicQuantV2", "AscendQuantV2")),
    "fused quantisation": (2, ("AddRmsNormQuant", "DequantSwigluQuant")),
    "Cast": (2, ("Cast",)),
    "TensorMove": (2, ("TensorMove",)),
    "Slice": (2, ("Slice",)),
    "StridedSlice": (2, ("StridedSlice",)),
    "GatherV2": (2, ("GatherV2",)),
    "Transpose": (2, ("Transpose",)),
    "BroadcastTo": (2, ("BroadcastTo", "Expand")),
    "concatenation": (1, ("ConcatD", "Concat", "ConcatV2", "Pack", "ConcatDV2")),
    "splits": (1, ("SplitV", "Split", "Unpack")),
    "softmax": (2, ("SoftmaxV2", "LogSoftmaxV2")),
    "arg-max": (2, ("ArgMaxV2", "ArgMin", "ArgMaxWithValue", "ArgMinWithValue")),
    "elementwise, broadcast and reductions": (2, ("Elementwise", "Broadcast", "Reductions")),
}  # fmt: skip


def _body(names: tuple[str, ...]) -> bytes:
    """Sample the family's vectors evenly, as their files are sorted by chip, and mix them."""
    cases = accepted(*names)
    sample = [cases[line * len(cases) // _LINES] for line in range(_LINES)]
    return as_batch(random.Random(1).sample(sample, _LINES))


def families(rounds: int, seconds: int) -> None:
    heading("Tilings a second through /batch, over the floor's requests on the mix")
    with serving(SERVICE) as service, serving(FLOOR) as floor:
        requests = partial(requests_a_second, floor, mix(5000), "", seconds)
        for name, (target, names) in FAMILIES.items():
            batch = partial(batch_seconds, service, _body(names))
            floors, times = alternate([requests, batch], rounds)
            rates = [_LINES / each for each in times]
            detail = f"{median(rates):.0f} against {median(floors):.0f}"
            at_least(name, ratio(rates, floors), target, detail)
