"""Macros, conditions and comments, by pcpp, held to limits and kept away from files."""

import copy
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pcpp

from tiling_core.inspect.headers.constants import Calculator
from tiling_core.inspect.headers.limits import MAX_NESTING, unreadable
from tiling_core.model.errors import TilingError
from tiling_core.model.pacing import checkpoint
from tiling_core.model.wording import quote

# Marks a struct that the toolkit's macros define, which has a layout rule of its own.
DEFINED_BY_MACROS = "tiling_data_def"
_PREDEFINED = (
    f"BEGIN_TILING_DATA_DEF(name) struct [[{DEFINED_BY_MACROS}]] name {{",
    "TILING_DATA_FIELD_DEF(type, name) type name;",
    "TILING_DATA_FIELD_DEF_ARR(type, size, name) type name[size];",
    "TILING_DATA_FIELD_DEF_STRUCT(type, name) type name;",
    "END_TILING_DATA_DEF };",
    "REGISTER_TILING_DATA_CLASS(...)",
    "ASCENDC_TPL_ARGS_DECL(...)",
    "ASCENDC_TPL_SEL(...)",
    "GM_ADDR uint8_t*",
    "__cplusplus 201703L",
    # Where a function runs, and where a pointer points.
    *("__aicore__", "__global__", "__host__", "__vector__", "__cube__", "__mix__(...)"),
    *("__simd_vf__", "__simt_vf__", "__simd_callee__", "__simt_callee__", "__launch_bounds__(...)"),
    *("__forceinline__", "__force_inline__", "__inline__", "__kfc_workspace__"),
    *("__gm__", "__ubuf__", "__cbuf__", "__ca__", "__cb__", "__cc__", "__local_mem__"),
)
_TOOLKIT_MACROS = {definition.split()[0].partition("(")[0] for definition in _PREDEFINED[:5]}
_FOLLOWED = ("define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif", "pragma", "error")
# The characters that expanding macros may handle. Real headers take a few times their length.
_MAX_WORK = 1_500_000
# The lexer takes long over each of these.
_MAX_STRAYS = 32
_TOKENS_COPIED_PER_WORK = 32
# Ascend C's own mark on a function, which is not C++.
_WHERE_IT_RUNS = re.compile(r"\[(?:host, ?)?aicore\]")
_SPACE = ("CPP_WS", "CPP_LINECONT")

_Tokens = list[Any]


class Preprocessed(NamedTuple):
    """`text` keeps the header's lines. `undefined` has the line of each macro tested but unset."""

    text: str
    undefined: dict[str, int]


def preprocess(header: str) -> Preprocessed:
    preprocessor = _Preprocessor()
    try:
        preprocessor.parse(header, "header")
        text = _on_their_lines(iter(preprocessor.token, None))
    except TilingError:
        raise
    except Exception:
        # pcpp indexes past the end of a directive or macro that lacks a part.
        raise unreadable(preprocessor.line, "this directive or macro is malformed") from None
    # An include guard is tested before it is defined.
    tested = preprocessor.tested.items()
    return Preprocessed(text, {name: n for name, n in tested if name not in preprocessor.macros})


def _on_their_lines(tokens: Iterator[Any]) -> str:
    parts, line = [], 1
    for token in tokens:
        if token.type in _SPACE:
            parts.append(" ")
            continue
        parts.append("\n" * (token.lineno - line))
        parts.append('""' if token.type == "CPP_STRING" else token.value)
        line = max(line, token.lineno)
    return _WHERE_IT_RUNS.sub("", "".join(parts)) + "\n"


class _Preprocessor(pcpp.Preprocessor):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.evaluator = Calculator()
        self.line, self.work = 1, 0
        self.tested: dict[str, int] = {}
        for definition in _PREDEFINED:
            self.define(definition)

    def group_lines(self, text: str, source: str) -> Iterator[_Tokens]:
        """Stop at what would have the lexer search the rest of the text again and again."""
        lexer, line, strays = self.lexer.clone(), [], 0
        lexer.input("".join(f"{each.rstrip()}\n" for each in text.split("\n")))
        lexer.lineno = 1
        for token in iter(lexer.token, None):
            token.source = source
            if token.value == "/" and lexer.lexdata.startswith("/*", token.lexpos):
                raise unreadable(token.lineno, "this comment is never closed")
            strays += token.value in ("'", '"') or not token.type.startswith("CPP_")
            if strays > _MAX_STRAYS:
                raise unreadable(token.lineno, f"{quote(token.value)} cannot stand here in C++")
            line.append(token)
            if token.value == "\n" and token.type == "CPP_WS":
                checkpoint()
                yield line
                line = []

    def expand_macros(self, tokens: _Tokens, expanding_from: Any = ()) -> Any:
        if len(expanding_from) > MAX_NESTING:
            raise unreadable(self.linemacro or self.line, f"macros nest over {MAX_NESTING} deep")
        self._charge(_length(tokens) + len(expanding_from))
        expanded = super().expand_macros(tokens, [*expanding_from])
        self._charge(len(expanded))
        return expanded

    def macro_expand_args(self, macro: Any, args: list[_Tokens]) -> Any:
        """Charge for the result before it is built."""
        expanded = (self.expand_macros([*map(copy.copy, arg)]) for arg in args)
        longest = max([*map(_length, args), *map(_length, expanded)], default=0)
        self._charge(longest * (len(macro.patch) + len(macro.str_patch)))
        return super().macro_expand_args(macro, args)

    def collect_args(self, tokens: _Tokens, ignore_errors: bool = False) -> Any:
        self._charge(len(tokens) // _TOKENS_COPIED_PER_WORK)
        return super().collect_args(tokens, ignore_errors)

    def _charge(self, work: int) -> None:
        checkpoint()
        self.work += work + 1
        if self.work > _MAX_WORK:
            reason = "the macros expand to too much; give only the struct and what it needs"
            raise unreadable(self.linemacro or self.line, reason)

    def on_directive_handle(self, directive: Any, tokens: _Tokens, *_: Any) -> bool:
        self.line = directive.lineno
        first = tokens[0].value if tokens else ""
        is_toolkits = directive.value in ("define", "undef") and first in _TOOLKIT_MACROS
        if directive.value not in _FOLLOWED or is_toolkits:
            raise pcpp.OutputDirective(pcpp.Action.IgnoreAndRemove)
        return True

    def on_directive_unknown(self, directive: Any, tokens: _Tokens, *_: Any) -> bool | None:
        """Pass on `#pragma pack`, which None does."""
        return None if directive.value == "pragma" and tokens[0].value == "pack" else True

    def on_unknown_macro_in_defined_expr(self, token: Any) -> bool:
        self.tested.setdefault(token.value, self.line)
        return False

    def on_unknown_macro_in_expr(self, name: str) -> int:
        if name not in ("true", "false"):
            self.tested.setdefault(name, self.line)
        return int(name == "true")

    def on_error(self, _: str, line: int, message: str) -> None:
        raise unreadable(line or self.line, f"the preprocessor says {quote(message)}")

    def include(self, *_: Any) -> Iterator[Any]:
        """No file is ever opened."""
        return iter(())


def _length(tokens: _Tokens) -> int:
    return sum(len(token.value) for token in tokens)
