"""The value of a C++ constant expression, such as an array's size."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pcpp

from tiling_core.inspect.headers.limits import MAX_EXPRESSION_WORDS, unreadable
from tiling_core.model.wording import quote

_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]{1,16}|[0-9]{1,20})[uUlL]{0,3}")
_SHIFTS = {str(bits) + suffix for bits in range(64) for suffix in ("", "u", "U")}
_BINDS_BEFORE_A_SHIFT = ("+", "-", "*", "/", "%")
_OPERATORS = set("+-*/%()<>=!&|^?:") | {"<<", "&&", "||"}


class Calculator(pcpp.Evaluator):  # type: ignore[misc]
    """pcpp's evaluator, which would shift by any number, however much memory that took."""

    def __call__(self, tokens: list[Any], **names: Any) -> Any:
        words = [token.value for token in tokens if token.value.strip()] + ["", ""]
        for index, word in enumerate(words):
            if word == "<<" and (
                words[index + 1] not in _SHIFTS or words[index + 2] in _BINDS_BEFORE_A_SHIFT
            ):
                raise ValueError("a shift must be by one number below 64")
        return super().__call__(tokens, **names)

    def value_of(
        self,
        words: Sequence[str],
        line: int,
        constant: Callable[[list[str]], int],
        size_of: Callable[[list[str]], int],
    ) -> int:
        """Work out an expression. The functions are given the parts of a qualified name."""
        if len(words) > MAX_EXPRESSION_WORDS:
            raise _not_worked_out(words, line)
        if words[:1] == ["{"]:
            words = words[1:-1]
        numbers = [*_with_numbers(words, line, constant, size_of)]
        spaced = (word if word in _OPERATORS else f" {word} " for word in numbers)
        self.lexer.input("".join(spaced))
        try:
            return int(self([*iter(self.lexer.token, None)]).value())
        except Exception:
            raise _not_worked_out(words, line) from None


def _with_numbers(
    words: Sequence[str],
    line: int,
    constant: Callable[[list[str]], int],
    size_of: Callable[[list[str]], int],
) -> Iterator[str]:
    ahead = [*reversed(words)]
    while ahead:
        if integer := _INTEGER.fullmatch(ahead[-1].replace("'", "")):
            ahead.pop()
            yield integer[1]
        elif ahead[-1] in _OPERATORS:
            yield ahead.pop()
        elif ahead[-2:] == ["(", "sizeof"]:
            del ahead[-2:]
            yield f"{size_of(_take_name(ahead))}"
            if not ahead or ahead.pop() != ")":
                raise _not_worked_out(words, line)
        elif (name := _take_name(ahead)) and ahead[-1:] != ["("] and name != ["static_cast"]:
            yield f"{constant(name)}"
        else:
            raise _not_worked_out(words, line)


def _take_name(ahead: list[str]) -> list[str]:
    """Take `a::b` off the end of the reversed words. A leading `::` gives an empty first part."""
    parts = [ahead.pop() if ahead and ahead[-1].isidentifier() else ""]
    while len(ahead) > 1 and ahead[-1] == "::" and ahead[-2].isidentifier():
        parts.append(ahead[-2])
        del ahead[-2:]
    return parts if parts[-1] else []


def _not_worked_out(words: Sequence[str], line: int) -> Exception:
    return unreadable(line, f"{quote(' '.join(words))} cannot be worked out; write it as a number")
