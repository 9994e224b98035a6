"""The operator's tensors and attributes, on every family."""

from pathlib import Path

from tiling_core.declare.signature import Attr, Port, Signature, read_rows

QUERY_LENGTHS, KV_LENGTHS = "actual_seq_lengths", "actual_seq_lengths_kv"
UNLIMITED = 2**31 - 1
HALVES = ("float16", "bfloat16")
MASK_DTYPES = ("bool", "int8", "uint8")

# The rows tie query, key, value and attention_out.
ROWS = read_rows(Path(__file__).with_name("rows.json"))

_FLOATS = (*HALVES, "float32")
_SCALES = (*_FLOATS, "float8_e8m0")
_CACHED = (*HALVES, "int8", "int4", "hifloat8", "float8_e4m3fn", "float4_e2m1")
_PREFIXES = (*_CACHED, "float32")
_INT64 = ("int64",)


def _optional(name: str, meaning: str, dtypes: tuple[str, ...], reads_value: bool = False) -> Port:
    return Port(name, meaning, required=False, dtypes=dtypes, reads_value=reads_value)


def _outside(name: str, meaning: str, dtypes: tuple[str, ...]) -> Port:
    return _optional(name, f"{meaning} (not covered)", dtypes)


_INPUTS = [
    Port("query", "the queries, with the axes that input_layout names first"),
    Port("key", "the keys: one tensor in the query's layout, or a paged cache", many=True),
    Port("value", "the values, laid out as key is", many=True),
    _outside("pse_shift", "a position bias", _FLOATS),
    _optional(
        "atten_mask",
        "[2048, 2048] with sparse_mode 2, 3 and 4; otherwise a full mask",
        (*MASK_DTYPES, "float16"),
    ),
    _optional(
        QUERY_LENGTHS,
        "the queries' lengths; running totals, with no leading 0, where the layout has T",
        _INT64,
        reads_value=True,
    ),
    _optional(
        KV_LENGTHS,
        "the keys' lengths; running totals only where the layout has T and there is no block_table",
        _INT64,
        reads_value=True,
    ),
    _outside("dequant_scale1", "the dequantisation scale of the scores", ("uint64", "float32")),
    _outside("quant_scale1", "the quantisation scale of the probabilities", ("float32",)),
    _outside("dequant_scale2", "the dequantisation scale of the output", ("uint64", "float32")),
    _outside("quant_scale2", "the quantisation scale of the output", _FLOATS),
    _outside("quant_offset2", "the quantisation offset of the output", _FLOATS),
    _outside("antiquant_scale", "the scale of a quantised cache", _SCALES),
    _outside("antiquant_offset", "the offset of a quantised cache", _SCALES),
    _optional("block_table", "each sequence's pages; makes key and value a cache", ("int32",)),
    _outside("query_padding_size", "the left padding of the queries", _INT64),
    _outside("kv_padding_size", "the left padding of the keys", _INT64),
    _outside("key_antiquant_scale", "the scale of quantised keys", _SCALES),
    _outside("key_antiquant_offset", "the offset of quantised keys", _SCALES),
    _outside("value_antiquant_scale", "the scale of quantised values", _SCALES),
    _outside("value_antiquant_offset", "the offset of quantised values", _SCALES),
    _outside("key_shared_prefix", "the keys of a shared prefix", _PREFIXES),
    _outside("value_shared_prefix", "the values of a shared prefix", _PREFIXES),
    _outside("actual_shared_prefix_len", "the length of a shared prefix", _INT64),
    _optional("query_rope", "MLA's rotary part of query, of head size 64", (*HALVES, "int8")),
    _optional("key_rope", "MLA's rotary part of key, of head size 64", _CACHED),
    _outside("key_rope_antiquant_scale", "the scale of a quantised key_rope", (*_SCALES, "int8")),
    _outside(
        "dequant_scale_query",
        "the scale of quantised queries",
        ("float16", "float32", "float8_e8m0"),
    ),
    _optional("learnable_sink", "an attention sink for each query head", HALVES),
    _outside("q_start_idx", "where the queries start, for a position bias", _INT64),
    _outside("kv_start_idx", "where the keys start, for a position bias", _INT64),
]

_ATTRS = [
    Attr("num_heads", "int", "query heads"),
    Attr("scale", "float", "the factor on the scores, usually 1 / sqrt(head size)", 1.0),
    Attr("pre_tokens", "int", "keys that a window reaches back", UNLIMITED),
    Attr("next_tokens", "int", "keys that a window reaches ahead", UNLIMITED),
    Attr(
        "input_layout",
        "string",
        "the axes of query, as in TND, BNSD, BSND or BSH; BNSD_NBSD and its like add the output's",
        "BSH",
    ),
    Attr("num_key_value_heads", "int", "KV heads; 0 means num_heads", 0),
    Attr(
        "sparse_mode",
        "int",
        "0 no mask or a full one with a window, 1 a full mask, 2 causal from the top left, "
        "3 causal from the bottom right, 4 a window from the bottom right",
        0,
    ),
    Attr("inner_precise", "int", "0 exact, 1 fast; 2 and 3 also zero wholly masked rows", 1),
    Attr("block_size", "int", "tokens in a page of the cache", 0),
    Attr("antiquant_mode", "int", "the grain of a quantised cache's scales", 0),
    Attr("softmax_lse_flag", "bool", "whether to write softmax_lse", False),
    Attr("key_antiquant_mode", "int", "the grain of quantised keys' scales", 0),
    Attr("value_antiquant_mode", "int", "the grain of quantised values' scales", 0),
    Attr("query_quant_mode", "int", "the grain of quantised queries' scales", 0),
    Attr("pse_type", "int", "the kind of position bias; 0 without one", 0),
    Attr("out_dtype", "int", "the output's dtype in a quantised call", 0),
]

SIGNATURE = Signature(
    inputs=_INPUTS,
    outputs=[
        Port("attention_out", "the result, with the axes that input_layout names last"),
        Port("softmax_lse", "each query's log-sum-exp, or [0]", dtypes=("float32",)),
    ],
    attrs=_ATTRS,
    other_formats="no_kernel",
)
