"""DynamicQuantV2: DynamicQuant with an offset, and on Ascend950 with other spans for a scale."""

from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import one_of, output_dtype
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.model.hazards import ATTR_IGNORED, EMPTY_LAUNCH, INPUT_IGNORED
from tiling_core.model.platforms import A5
from tiling_core.ops.quant import GROUP, _dynamic
from tiling_core.ops.quant._dynamic import a2, a5, columns
from tiling_core.ops.quant._dynamic.problem import PER_CHANNEL, PER_TOKEN, check

_SPANS = "what one scale serves: pertoken a row, pertensor all of x, perchannel a column"

OPERATOR = Operator(
    name="DynamicQuantV2",
    summary="Quantise with a scale and an offset found for each row, each column or all of x.",
    group=GROUP,
    notes=(
        "Only Ascend950 reads `is_symmetrical`, `quant_mode` and `dst_type_max`. Per channel, "
        "`smooth_scales` has a value for each index of the second-last axis of `x`.\n\n"
        f"{_dynamic.STATE_NOTE}"
    ),
    signature=Signature(
        inputs=_dynamic.INPUTS,
        outputs=[*_dynamic.OUTPUTS, Port("offset", "the offsets, in the shape of scale")],
        attrs=[
            _dynamic.DST_TYPE,
            Attr("is_symmetrical", "bool", "whether to do without an offset", False),
            Attr("quant_mode", "string", _SPANS, PER_TOKEN),
            Attr("dst_type_max", "float", "the top of a hifloat8 y's range; 0 means 32768", 0.0),
        ],
        other_formats="no_kernel",
    ),
    tilers=[
        Tiler(
            rows=_dynamic.a2_rows(statistics=2),
            check=check,
            templates=a2.V2_TEMPLATES,
            wires=a2.V2_WIRES,
            hazards=[ATTR_IGNORED, INPUT_IGNORED, EMPTY_LAUNCH],
        ),
        Tiler(
            rows={A5: _dynamic.a5_rows(statistics=2)},
            check=check,
            templates=[a5.EMPTY, a5.ROWS, *columns.TEMPLATES],
            wires=a5.WIRES,
            hazards=[INPUT_IGNORED],
        ),
    ],
    unbuilt=_dynamic.UNBUILT,
    deduce=[output_dtype("dst_type"), one_of("quant_mode", "pertoken", "pertensor", "perchannel")],
    examples={
        **_dynamic.EXAMPLES,
        "Qwen3-30B-A3B, the experts' down projections per channel on Ascend950": request(
            A5_PART, {"x": tensor("bfloat16", 128, 768, 2048)}, quant_mode=PER_CHANNEL
        ),
    },
)
