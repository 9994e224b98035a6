"""Element types: their sizes and spellings. Elsewhere a dtype is its canonical name."""

import re

from tiling_core.model.errors import refuse
from tiling_core.model.wording import listed, nearest, quote

# In the order of upstream's enum.
BITS = {
    "float32": 32, "float16": 16, "int8": 8, "int32": 32, "uint8": 8, "int16": 16, "uint16": 16,
    "uint32": 32, "int64": 64, "uint64": 64, "float64": 64, "bool": 8, "complex64": 64,
    "complex128": 128, "qint8": 8, "qint16": 16, "qint32": 32, "quint8": 8, "quint16": 16,
    "bfloat16": 16, "int4": 4, "uint1": 1, "complex32": 32, "hifloat8": 8, "float8_e5m2": 8,
    "float8_e4m3fn": 8, "float8_e8m0": 8, "float6_e3m2": 6, "float6_e2m3": 6, "float4_e2m1": 4,
    "float4_e1m2": 4,
}  # fmt: skip

# The values of upstream's enum, by which an attribute or a key names a dtype.
CODES = {
    "float32": 0, "float16": 1, "int8": 2, "int32": 3, "uint8": 4, "int16": 6, "uint16": 7,
    "uint32": 8, "int64": 9, "uint64": 10, "float64": 11, "bool": 12, "complex64": 16,
    "complex128": 17, "qint8": 18, "qint16": 19, "qint32": 20, "quint8": 21, "quint16": 22,
    "bfloat16": 27, "int4": 29, "uint1": 30, "complex32": 33, "hifloat8": 34, "float8_e5m2": 35,
    "float8_e4m3fn": 36, "float8_e8m0": 37, "float6_e3m2": 38, "float6_e2m3": 39, "float4_e2m1": 40,
    "float4_e1m2": 41,
}  # fmt: skip

# An element narrower than a byte counts as one byte.
BYTES = {name: -(-bits // 8) for name, bits in BITS.items()}

_ALIASES = {
    "float": "float32", "fp32": "float32", "half": "float16", "fp16": "float16",
    "bf16": "bfloat16", "double": "float64", "fp64": "float64", "short": "int16", "int": "int32",
    "long": "int64",
}  # fmt: skip
_SPELLINGS = (
    {name: name for name in BITS}
    | {name.replace("float", "fp"): name for name in BITS if name[:7] in ("float8_", "float4_")}
    | _ALIASES
)
_PREFIX = re.compile(r"^(torch\.|np\.|numpy\.|acl_|(ge::)?(dt_)?)")
_FAMILY = re.compile(r"(?:fp|float)([468])")


def canonical_dtype(spelling: str, pointer: str) -> str:
    """Give the canonical name of `torch.half`, `ge::DT_FLOAT16`, `FP16` and the like."""
    bare = _PREFIX.sub("", spelling.strip().lower())
    if name := _SPELLINGS.get(bare):
        return name
    if family := _FAMILY.fullmatch(bare):
        kinds = [kind for kind in BITS if kind.startswith(f"float{family[1]}_")]
        raise refuse(pointer, f"dtype {quote(spelling)} is ambiguous: say {listed(kinds)}", kinds)
    close = list(dict.fromkeys(_SPELLINGS[like] for like in nearest(bare, _SPELLINGS)))
    advice = f"did you mean {listed(close)}?" if close else "use a name such as float16 or int32"
    raise refuse(pointer, f"{quote(spelling)} is not a dtype; {advice}", list(BITS))
