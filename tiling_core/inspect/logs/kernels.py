"""What a kernel's name tells: `<binary>[_<mode>]_<key>[_mix_aic|_mix_aiv]`."""

import re
from itertools import takewhile
from typing import NamedTuple

from tiling_core.model.catalog import cann_operator
from tiling_core.model.dtypes import BITS

_MIXED = ("_mix_aic", "_mix_aiv")
_STATIC = re.compile(r"_kernel[0-9]+$")
_KEY = re.compile(r"_([0-9]{1,20})$")
_HASH_OR_NUMBER = re.compile(r"[0-9].*|[0-9a-f]{16,}")
_MANGLED = re.compile(r"_?ZN?[0-9]")
_MODE_WORDS = ("high", "super")


class Kernel(NamedTuple):
    """A `static` kernel was compiled for one shape. A `mixed` one uses cube and vector cores.

    A `mangled` name is that of a C++ function which was launched directly, and of no operator.
    """

    name: str
    op: str | None
    key: int | None
    static: bool
    mixed: bool
    mangled: bool


def read_kernel_name(name: str) -> Kernel:
    mixed = name.endswith(_MIXED)
    stem = name.rsplit("_", 2)[0] if mixed else name
    static = bool(_STATIC.search(stem))
    digits = _KEY.search(stem)
    key = int(digits[1]) if digits and int(digits[1]) < 2**64 else None
    mangled = bool(_MANGLED.match(name))
    return Kernel(name, None if mangled else _operator_of(stem), key, static, mixed, mangled)


def _operator_of(stem: str) -> str | None:
    """A prebuilt binary starts with `AddRmsNorm_`, and a compiled one with `add_rms_norm_`."""
    words = stem.removeprefix("te_").split("_")
    spelling = words[0] if words[0][:1].isupper() else "_".join(takewhile(_is_of_a_name, words))
    return (cann_operator(spelling) or spelling) if spelling.isidentifier() else None


def _is_of_a_name(word: str) -> bool:
    return not (word in ("", *_MODE_WORDS) or word in BITS or _HASH_OR_NUMBER.fullmatch(word))
