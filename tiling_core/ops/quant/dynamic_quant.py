"""DynamicQuant: a symmetric scale for each row."""

from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import output_dtype
from tiling_core.declare.signature import Signature
from tiling_core.model.hazards import EMPTY_LAUNCH, INPUT_IGNORED
from tiling_core.model.platforms import A5
from tiling_core.ops.quant import GROUP, _dynamic
from tiling_core.ops.quant._dynamic import a2, a5
from tiling_core.ops.quant._dynamic.problem import check

OPERATOR = Operator(
    name="DynamicQuant",
    summary="Quantise each row with a scale that comes from its largest magnitude.",
    group=GROUP,
    notes=_dynamic.STATE_NOTE,
    signature=Signature(
        _dynamic.INPUTS, _dynamic.OUTPUTS, [_dynamic.DST_TYPE], other_formats="no_kernel"
    ),
    tilers=[
        Tiler(
            rows=_dynamic.a2_rows(statistics=1),
            check=check,
            templates=a2.TEMPLATES,
            wires=a2.WIRES,
            hazards=[INPUT_IGNORED, EMPTY_LAUNCH],
        ),
        Tiler(
            rows={A5: _dynamic.a5_rows(statistics=1)},
            check=check,
            templates=[a5.EMPTY, a5.ROWS],
            wires=a5.WIRES,
            hazards=[INPUT_IGNORED],
        ),
    ],
    unbuilt=_dynamic.UNBUILT,
    deduce=[output_dtype("dst_type")],
    examples=_dynamic.EXAMPLES,
)
