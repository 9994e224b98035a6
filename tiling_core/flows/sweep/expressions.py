"""Integer expressions of a sweep's variables. They are parsed, and never run as code."""

import ast
import operator
import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.wording import listed, quote

MAX_CHARACTERS = 200
MAX_CHARACTERS_IN_ALL = 65536

Point = Mapping[str, int]
_Evaluate = Callable[[Point], int]

_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}
_TOKENS = re.compile(r"(?:\s|[0-9]++(?!\w)|[A-Za-z]\w*+|//|[-+*()])*+", re.ASCII)
_GRAMMAR = "an expression has integers, variables, + - * // and brackets, as in 2 * T + 1"


class Expression(NamedTuple):
    """`evaluate` refuses a point at which it would divide by zero."""

    evaluate: _Evaluate
    variables: frozenset[str]


class Parser:
    """Parses the expressions of one sweep, up to a limit on their length in all."""

    def __init__(self, variables: Collection[str]) -> None:
        self.variables = variables
        self._characters = 0

    def parse(self, text: str, pointer: str) -> Expression:
        expression = parse_expression(text, self.variables, pointer)
        self._characters += len(text)
        if self._characters > MAX_CHARACTERS_IN_ALL:
            message = (
                f"with this one the sweep's expressions have {self._characters} characters, but "
                f"{MAX_CHARACTERS_IN_ALL} is the most; split the sweep"
            )
            raise refuse(pointer, message, code="too_large")
        return expression


def parse_expression(text: str, variables: Collection[str], pointer: str) -> Expression:
    if len(text) > MAX_CHARACTERS:
        message = f"the expression has {len(text)} characters, but {MAX_CHARACTERS} is the most"
        raise refuse(pointer, message)
    if not _TOKENS.fullmatch(text):
        raise _unreadable(text, pointer)
    try:
        tree = ast.parse(" ".join(text.split()), mode="eval").body
    except SyntaxError:
        raise _unreadable(text, pointer) from None
    compute = _compile(tree, text, pointer)
    names = frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    if unknown := sorted(names.difference(variables)):
        known = f"the sweep has {listed(variables, 'and')}" if variables else 'add it to "vars"'
        message = f"{quote(text)} uses {quote(unknown[0])}, which is not a variable; {known}"
        raise refuse(pointer, message, [*variables])

    def evaluate(point: Point) -> int:
        try:
            return compute(point)
        except ZeroDivisionError:
            raise refuse(pointer, f"{quote(text)} divides by zero") from None

    return Expression(evaluate if "//" in text else compute, names)


def _compile(node: ast.expr, text: str, pointer: str) -> _Evaluate:
    match node:
        case ast.Name(name):
            return operator.itemgetter(name)
        case ast.Constant(int(number)) if not isinstance(number, bool):
            return lambda _: number
        case ast.UnaryOp(ast.USub(), operand):
            negated = _compile(operand, text, pointer)
            return lambda point: -negated(point)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            apply = _OPERATORS[type(sign)]
            first, second = _compile(left, text, pointer), _compile(right, text, pointer)
            return lambda point: apply(first(point), second(point))
    raise _unreadable(text, pointer)


def _unreadable(text: str, pointer: str) -> TilingError:
    hint = "; to divide, write //" if "/" in text.replace("//", "") else ""
    return refuse(pointer, f"{quote(text)} cannot be read: {_GRAMMAR}{hint}")
