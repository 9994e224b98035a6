"""A launch's recorded tensors: read from their cells, and placed on an operator's ports."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import NamedTuple

from tiling_core.declare.signature import Port
from tiling_core.flows.profile.reader import NOT_REPORTED, Cells
from tiling_core.model.dtypes import CODES, canonical_dtype
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.formats import FRACTAL_NZ, ND, find_format
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted, listed, quote

RECORDED_RANK = 8

_ABSENT_DTYPES = frozenset({"UNDEFINED", "DT_UNDEFINED", "28"})
_BY_CODE = {str(code): dtype for dtype, code in CODES.items()}
_SHAPE = re.compile(rf"([0-9]{{1,18}}(,[0-9]{{1,18}}){{0,{RECORDED_RANK - 1}}})?")
_FRACTAL_RANK = 4
_MOST_LAYOUTS = 256
_MOST_SLOTS = 8192

# None is a slot that the file marks as absent.
Slots = Sequence[Tensor | None]


class Placement(NamedTuple):
    """The tensors of each port. `blank` are the optional ports whose slot looks like a scalar."""

    tensors: dict[str, list[Tensor]]
    blank: list[str]

    @property
    def names(self) -> list[str]:
        return [
            name if len(tensors) == 1 else f"{name} ({len(tensors)} tensors)"
            for name, tensors in self.tensors.items()
        ]

    def assumptions(self) -> Iterator[str]:
        if self.blank:
            yield (
                f"the file has no shape for {listed(self.blank, 'and')}, which may mean a scalar; "
                "it is taken to mean absent"
            )
        for name, tensors in self.tensors.items():
            if stored := tensors[0].unusual_storage:
                yield (
                    f"{name} is stored as {show_shape(stored)}, with padding that is not recorded; "
                    f"{show_shape(tensors[0].shape)} is used"
                )
            elif any(len(tensor.shape) == RECORDED_RANK for tensor in tensors):
                yield f"at most {RECORDED_RANK} axes are recorded; {name} is taken to have no more"


def read_slots(inputs: Cells, outputs: Cells) -> tuple[Slots, Slots]:
    """Give logical shapes. A tensor in FRACTAL_NZ keeps the recorded one as `unusual_storage`."""
    given, made = _read_side(inputs, "input"), _read_side(outputs, "output")
    plain = [slot for slot in (*given, *made) if slot and slot.format != FRACTAL_NZ]
    lengths = sorted({length for slot in plain for length in slot.shape})
    return [_logical(slot, lengths) for slot in given], [_logical(slot, lengths) for slot in made]


def _read_side(cells: Cells, side: str) -> Slots:
    if cells.dtypes in ("", NOT_REPORTED) or cells.shapes == NOT_REPORTED:
        return []
    shapes, dtypes = cells.shapes.split(";"), cells.dtypes.split(";")
    formats = [ND] * len(shapes) if cells.formats == NOT_REPORTED else cells.formats.split(";")
    if not len(shapes) == len(dtypes) == len(formats):
        message = (
            f"the file has {counted(len(shapes), f'{side} shape')}, "
            f"{counted(len(dtypes), 'dtype')} and {counted(len(formats), 'format')}, but a tensor "
            "has one of each"
        )
        raise refuse("", message)
    if len(shapes) > _MOST_SLOTS:
        message = f"the file has {len(shapes)} {side}s, but {_MOST_SLOTS} is the most that are read"
        raise refuse("", message, code="not_covered")
    return [*map(_read_slot, shapes, dtypes, formats)]


def _read_slot(shape: str, dtype: str, format: str) -> Tensor | None:
    shape, dtype = shape.replace(" ", ""), dtype.strip().rstrip("_")
    if dtype in _ABSENT_DTYPES:
        return None
    if not _SHAPE.fullmatch(shape):
        message = f"the shape {quote(shape)} must be up to {RECORDED_RANK} lengths, as in 4096,128"
        raise refuse("", message)
    lengths = tuple(map(int, shape.split(","))) if shape else ()
    return Tensor("", lengths, _read_dtype(dtype), format=_read_format(format))


def _read_dtype(spelling: str) -> str:
    try:
        return _BY_CODE.get(spelling) or canonical_dtype(spelling, "")
    except TilingError:
        message = f"the dtype {quote(spelling)} is not one that this service knows"
        raise refuse("", message, code="not_covered") from None


def _read_format(spelling: str) -> str:
    """A colon is followed by a convolution's groups, and NULL goes with a slot that is blank."""
    if spelling == "NULL":
        return ND
    if format := find_format(spelling.partition(":")[0]):
        return format
    message = f"the format {quote(spelling)} is not one that this service knows"
    raise refuse("", message, code="not_covered")


def _logical(slot: Tensor | None, lengths: Sequence[int]) -> Tensor | None:
    if not slot or slot.format != FRACTAL_NZ or len(slot.shape) < _FRACTAL_RANK:
        return slot
    *outer, across, down, height, width = slot.shape
    shape = (*outer, _unpadded(down, height, lengths), _unpadded(across, width, lengths))
    return replace(slot, shape=shape, unusual_storage=slot.shape)


def _unpadded(blocks: int, granule: int, lengths: Sequence[int]) -> int:
    """Prefer a length that another of the launch's tensors has, as a product's must agree."""
    padded = blocks * granule
    within = lengths[bisect_right(lengths, padded - granule) : bisect_right(lengths, padded)]
    return within[-1] if padded and within else padded


def as_recorded(shape: Shape) -> Shape:
    """The profiler stops at the first zero."""
    return shape[: shape.index(0) if 0 in shape else None][:RECORDED_RANK]


def placements(ports: Sequence[Port], slots: Slots) -> Iterator[Placement]:
    """Give the ways to hand the slots to the ports in order, with the fewest left out first."""
    for layout in islice(_layouts(ports, len(slots)), _MOST_LAYOUTS):
        if placement := _place(layout, slots):
            yield placement


def _layouts(ports: Sequence[Port], slots: int) -> Iterator[dict[Port, int]]:
    """Give how many slots each port takes. A port that takes none is left out."""
    optional = [port for port in ports if not port.required]
    most = min(slots - (len(ports) - len(optional)), len(optional))
    has_lists = any(port.many for port in ports)
    fewest = 0 if has_lists and slots != len(ports) else most
    for count in range(most, max(fewest, 0) - 1, -1):
        for kept in combinations(optional, count):
            yield from _with_surplus([p for p in ports if p.required or p in kept], slots)


def _with_surplus(ports: Sequence[Port], slots: int) -> Iterator[dict[Port, int]]:
    """The file marks no end of a list, so lists of several tensors are taken to be equally long."""
    single, surplus = dict.fromkeys(ports, 1), slots - len(ports)
    if not surplus:
        yield single
        return
    lists = [port for port in ports if port.many]
    for count in range(1, len(lists) + 1):
        if surplus % count == 0:
            for longer in combinations(lists, count):
                yield single | dict.fromkeys(longer, 1 + surplus // count)


def _place(layout: dict[Port, int], slots: Slots) -> Placement | None:
    placement, remaining = Placement({}, []), iter(slots)
    for port, count in layout.items():
        tensors = [*filter(None, islice(remaining, count))]
        if len(tensors) < count and (port.required or tensors):
            return None
        if count > 1 and len({tensor.cell for tensor in tensors}) > 1:
            return None
        if port.required or any(tensor.shape for tensor in tensors):
            placement.tensors[port.name] = tensors
        elif tensors:
            placement.blank.append(port.name)
    return placement
