"""Finding what a profile leaves out: a launch's attributes, and the values of its constants.

An operator's `deduce` is a few rules, each of which proposes candidates from the recorded shapes.
Every mix of them is tiled, and kept if it infers the recorded outputs. So a rule need not be sure,
but it must propose all that could be right: a lone survivor is reported as a fact.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from tiling_core.model.dtypes import CODES
from tiling_core.model.tensors import Shape, Tensor


class Recorded(NamedTuple):
    """The tensors, of rank 8 at most, by port. Required inputs and the first output are there."""

    inputs: Mapping[str, Sequence[Tensor]]
    outputs: Mapping[str, Sequence[Tensor]]

    def shape(self, name: str) -> Shape:
        return self.inputs[name][0].shape

    @property
    def output(self) -> Tensor:
        return next(iter(self.outputs.values()))[0]


class Assumed(NamedTuple):
    """A candidate's value that stands for many which the shapes cannot tell apart."""

    value: Any


# Values by the name of an attribute, or else of an input that the tiler reads.
Candidate = Mapping[str, Any]
Rule = Callable[[Recorded], Iterable[Candidate]]


def one_of(name: str, *values: object) -> Rule:
    """The likeliest value comes first, here and in every rule."""
    return lambda _: ({name: value} for value in values)


def assume(name: str, value: object) -> Rule:
    return one_of(name, Assumed(value))


def flag(name: str) -> Rule:
    return one_of(name, False, True)


def computed(name: str, find: Callable[[Recorded], object]) -> Rule:
    return lambda recorded: [{name: find(recorded)}]


def any_axis(name: str, of: str = "x", added: int = 0) -> Rule:
    """Propose each axis of the input `of`, the last first. The output may have `added` more."""

    def rule(recorded: Recorded) -> Iterator[Candidate]:
        rank = len(recorded.shape(of)) + added
        return ({name: axis} for axis in reversed(range(rank or 1)))

    return rule


def input_count(name: str, of: str = "x") -> Rule:
    return computed(name, lambda recorded: len(recorded.inputs[of]))


def output_count(name: str) -> Rule:
    return computed(name, lambda recorded: sum(map(len, recorded.outputs.values())))


def output_shape(name: str) -> Rule:
    return computed(name, lambda recorded: [*recorded.output.shape])


def last_output_length(name: str) -> Rule:
    return lambda recorded: ({name: length} for length in recorded.output.shape[-1:])


def output_dtype(name: str) -> Rule:
    """The attribute names the first output's dtype by its code."""
    return computed(name, lambda recorded: CODES[recorded.output.dtype])


def without_ones(shape: Iterable[int]) -> Shape:
    return tuple(length for length in shape if length != 1)


def reduced_axes(name: str, of: str = "x") -> Rule:
    """Propose the sets of axes whose removal leaves the output's lengths."""

    def rule(recorded: Recorded) -> Iterator[Candidate]:
        shape, left = recorded.shape(of) or (1,), without_ones(recorded.output.shape)
        for count in range(len(shape) + 1):
            for axes in combinations(reversed(range(len(shape))), count):
                kept = (length for axis, length in enumerate(shape) if axis not in axes)
                if without_ones(kept) == left:
                    yield {name: sorted(axes)}

    return rule


def permutation(name: str, of: str = "x") -> Rule:
    """Propose the orders of axes that give the output. One that moves nothing comes last."""

    def rule(recorded: Recorded) -> Iterator[Candidate]:
        shape, wanted = recorded.shape(of), recorded.output.shape
        if sorted(shape) == sorted(wanted):
            yield from ({name: order} for order in _orders(shape, wanted, []))

    return rule


def _orders(shape: Shape, wanted: Shape, taken: list[int]) -> Iterator[list[int]]:
    if len(taken) == len(shape):
        yield taken
        return
    for axis in reversed(range(len(shape))):
        if axis not in taken and shape[axis] == wanted[len(taken)]:
            yield from _orders(shape, wanted, [*taken, axis])


# The rules that a record may name.
NAMED_RULES: Mapping[str, Callable[[str], Rule]] = {
    rule.__name__: rule for rule in (any_axis, flag, input_count, output_shape, reduced_axes)
}
