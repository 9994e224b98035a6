"""The library's setters, as inputs and attributes."""

from itertools import product

from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.engines.cube.settings import NOT_SET, UNSET, Layout
from tiling_core.model.formats import FRACTAL_NZ
from tiling_core.model.platforms import A2, A3, A5

MULTI_CORE = "MultiCoreMatmulTiling"
HELD = "TSCM"

_POSITIONS = (
    "GM", "A1", "A2", "B1", "B2", "C1", "C2", "CO1", "CO2", "VECIN", "VECOUT", "VECCALC", "SPM",
    HELD,
)  # fmt: skip
_FORMATS = ("ND", "NZ", "ZN", "ZZ", "NN", "ND_ALIGN", "SCALAR", "VECTOR", "COLUMN_MAJOR")
_C_DTYPES = (
    "float32", "float16", "bfloat16", "int32", "int8", "uint8", "int4", "hifloat8",
    "float8_e4m3fn", "float8_e5m2",
)  # fmt: skip


def _position(name: str, setter: str, operand: str) -> Attr:
    meaning = f"{setter}: where {operand} lies; only TSCM, held in L1 by the caller, has an effect"
    return Attr(name, "string", meaning, "GM", _POSITIONS)


def _layout(name: str, setter: str) -> Attr:
    return Attr(name, "list_int", f"{setter}: five extents, copied to the struct", [*Layout()])


def _axes(name: str, meaning: str) -> Attr:
    return Attr(name, "list_int", f"{meaning}; -1 is not set", [*NOT_SET])


SIGNATURE = Signature(
    inputs=[
        Port("a", "all of A: [M, K], or [K, M] with trans_a"),
        Port("b", "all of B: [K, N], or [N, K] with trans_b"),
        Port("bias", "EnableBias; only its dtype is read", required=False),
    ],
    outputs=[],
    attrs=[
        Attr(
            "tiling_class",
            "string",
            "the library's class; the three differ only in their setters",
            MULTI_CORE,
            (MULTI_CORE, "MatmulApiTiling", "BatchMatmulTiling"),
        ),
        Attr(
            "use_platform",
            "bool",
            "false for the constructor without arguments, which assumes an Ascend910B1",
            True,
        ),
        Attr("trans_a", "bool", "SetAType: a is stored [K, M]", False),
        Attr("trans_b", "bool", "SetBType: b is stored [N, K], as a Linear weight is", False),
        _position("a_position", "SetAType", "A"),
        _position("b_position", "SetBType", "B"),
        Attr("c_position", "string", "SetCType: where C lies; no effect", "GM", _POSITIONS),
        _position("bias_position", "SetBiasType", "the bias"),
        Attr("a_format", "string", 'SetAType: the format; "" for that of a', "", ("", *_FORMATS)),
        Attr("b_format", "string", 'SetBType: the format; "" for that of b', "", ("", *_FORMATS)),
        Attr("c_format", "string", "SetCType: the format", "ND", _FORMATS),
        Attr("c_dtype", "string", "SetCType: the dtype", "float32", _C_DTYPES),
        Attr(
            "shape",
            "list_int",
            "SetShape: the [m, n, k] to multiply; [] for all, [-1, -1, -1] for never calling it",
            [],
        ),
        Attr("dim", "int", "SetDim: the cores to share between; the part's count is not read", 1),
        _axes("single_shape", "SetSingleShape: one core's [m, n, k]"),
        _axes("align_split", "SetAlignSplit: [m, n, k], of which n aligns a held B"),
        Attr("split_k", "bool", "EnableMultiCoreSplitK: cores may share K too", False),
        _axes("fix_split", "SetFixSplit: the base block's [m, n, k]"),
        Attr(
            "buffer_space",
            "list_int",
            "SetBufferSpace: bytes of [L1, L0C, UB, bias table]; -1 for the chip's",
            [UNSET] * 4,
        ),
        Attr(
            "traverse",
            "string",
            "SetTraverse: the axis that advances first",
            "NOSET",
            ("NOSET", "FIRSTM", "FIRSTN"),
        ),
        Attr(
            "dequant_type",
            "string",
            "SetDequantType: one scale, or one for each column",
            "SCALAR",
            ("SCALAR", "TENSOR"),
        ),
        Attr("mm_config_type", "int", "SetMatmulConfigParams: 1 for MDL, 0 for Norm", 1, (0, 1)),
        Attr(
            "schedule_type",
            "string",
            "SetMatmulConfigParams: the order of the products",
            "INNER_PRODUCT",
            ("INNER_PRODUCT", "OUTER_PRODUCT", "N_BUFFER_33"),
        ),
        Attr("mad_type", "string", "SetMadType", "NORMAL", ("NORMAL", "HF32", "MXMODE")),
        Attr("sparse", "bool", "SetSparse: B has two of every four elements", False),
        _layout("a_layout", "SetALayout"),
        _layout("b_layout", "SetBLayout"),
        _layout("c_layout", "SetCLayout"),
        Attr(
            "batch_info_for_normal",
            "list_int",
            "SetBatchInfoForNormal: [batches of A, batches of B, m, n, k]; replaces the layouts",
            [],
        ),
        Attr("batch_num", "int", "SetBatchNum: matrices in one batched call", 0),
    ],
    other_formats="no_kernel",
)


def _rows(pairs: list[tuple[str, str]]) -> list[Row]:
    formats, biases = ("", f":{FRACTAL_NZ}"), ("float32", "float16", "bfloat16", "int32")
    return [
        Row((a + a_format, b + b_format, bias))
        for (a, b), a_format, b_format, bias in product(pairs, formats, formats, biases)
    ]


_PAIRS = [
    *((dtype, dtype) for dtype in ("float16", "bfloat16", "float32", "int8", "int4")),
    ("float16", "int8"),
    ("bfloat16", "int8"),
]
_FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
ROWS = {
    **dict.fromkeys((A2, A3), _rows(_PAIRS)),
    A5: _rows([*_PAIRS, ("hifloat8", "hifloat8"), *product(_FLOAT8, _FLOAT8)]),
}
