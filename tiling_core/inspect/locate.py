"""Finding the struct in a dump: which reading, which layout, and at which offset."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import Any, NamedTuple

from tiling_core.declarations import Operator
from tiling_core.errors import TilingError, listed, refuse
from tiling_core.inspect.dumps import DATA_POINTER, Reading
from tiling_core.pipeline import Tiling
from tiling_core.structs import Struct

_WORD = 8
_MOST_POINTERS = 512
_LANDMARKS = 64
_SHOWN = 6


class Found(NamedTuple):
    encoding: str
    data: bytes
    offset: int
    struct: Struct

    @property
    def trailing(self) -> int:
        return len(self.data) - self.offset - self.struct.size


def locate(
    op: Operator[Any],
    structs: Sequence[Struct],
    readings: Sequence[Reading],
    offset: int | None,
    expected: Tiling | None,
) -> Found:
    """Give the one way to read the dump that the evidence leaves, or refuse with those left."""
    ways = [way for reading in readings for way in _ways(op, structs, reading, offset)]
    fitting = [way for way in ways if way.trailing >= 0]
    if not fitting:
        raise _too_short(op, ways, offset or 0)
    if expected and len(fitting) > 1:
        fitting = _resembling(fitting, expected) or fitting
    if offset is None and fitting[0].encoding == "args":
        after_pointers = _after_pointers(fitting[0].data)
        fitting = [way for way in fitting if way.offset in after_pointers] or fitting
    else:
        fitting = [way for way in fitting if way.trailing == 0] or fitting
    if expected:
        fitting = [way for way in fitting if way.struct is expected.launch.struct] or fitting
    if len(fitting) > 1:
        raise _ambiguous(fitting, expected is not None)
    return fitting[0]


def _ways(
    op: Operator[Any], structs: Sequence[Struct], reading: Reading, offset: int | None
) -> Iterator[Found]:
    encoding, data = reading
    if op.struct_for_data:
        yield Found(encoding, data, offset or 0, op.struct_for_data(data[offset:]))
        return
    for struct in structs:
        last = min(max(len(data) - struct.size, 0), _WORD * _MOST_POINTERS)
        unknown = offset is None and encoding == "args"
        for start in range(0, last + 1, _WORD) if unknown else [offset or 0]:
            yield Found(encoding, data, start, struct)


def _resembling(ways: Sequence[Found], expected: Tiling) -> list[Found]:
    """Keep the ways in which most of the request's non-zero members are found, and the most."""
    struct, data = expected.launch.struct, expected.data
    leaves = (leaf for leaf in struct.written(expected.launch.members) if leaf.value)
    marks = [
        (leaf.offset, data[leaf.offset :][: leaf.type.size]) for leaf in islice(leaves, _LANDMARKS)
    ]
    scores = [
        sum(way.data.startswith(mark, way.offset + at) for at, mark in marks)
        * (way.struct.name == struct.name)
        for way in ways
    ]
    best = max(scores)
    return [way for way, score in zip(ways, scores, strict=True) if score == best >= len(marks) / 2]


def _after_pointers(data: bytes) -> range:
    """Give the offsets at which the pointers that open an argument block may end.

    A null pointer looks like a zero member, and a round address like two 32-bit members.
    """
    starts = range(0, min(len(data), _WORD * _MOST_POINTERS), _WORD)
    words = (int.from_bytes(data[at : at + _WORD], "little") for at in starts)
    leading = [*takewhile(lambda word: word == 0 or 2**40 <= word < 2**56, words)]
    certain = [index for index, word in enumerate(leading) if word % 2**32 >= 2**16]
    return (
        range(_WORD * (certain[-1] + 1), _WORD * len(leading) + 1, _WORD) if certain else range(0)
    )


def _too_short(op: Operator[Any], ways: Sequence[Found], offset: int) -> TilingError:
    sizes = listed(dict.fromkeys(f"{len(way.data)} bytes as {way.encoding}" for way in ways))
    wanted = listed(dict.fromkeys(f"{way.struct.size} ({way.struct.name})" for way in ways))
    after = f" after the offset {offset}" if offset else ""
    return refuse(DATA_POINTER, f"the data is {sizes}, but {op.name} needs {wanted}{after}")


def _ambiguous(ways: Sequence[Found], has_request: bool) -> TilingError:
    options: dict[str, list[str | int]] = {
        "tiling_key": [*dict.fromkeys(f"{way.struct.name} ({way.struct.size})" for way in ways)],
        "encoding": [*dict.fromkeys(way.encoding for way in ways)],
        "offset": [*dict.fromkeys(way.offset for way in ways)],
    }
    needed = [name for name, values in options.items() if len(values) > 1]
    shown = [
        f"as {way.encoding} from byte {way.offset}, a {way.struct.name} of {way.struct.size} bytes "
        f"with {way.trailing} to spare"
        for way in ways[:_SHOWN]
    ]
    more = f"; and {len(ways) - _SHOWN} more" * (len(ways) > _SHOWN)
    advice = listed(needed, "and") + ("" if has_request else ", or the request that was tiled")
    message = f"the data has {len(ways)} readings: {'; '.join(shown)}{more}. Give {advice}"
    return refuse(f"/{needed[0]}", message, options[needed[0]][:32] * (needed[0] != "tiling_key"))
