"""The layout of the `metadata` tensor, and writing a schedule into it."""

from functools import lru_cache
from itertools import starmap
from operator import itemgetter

from tiling_core.declare.template import Figures, Launch
from tiling_core.model.errors import refuse
from tiling_core.model.hazards import VALUE_WRAPPED
from tiling_core.ops.attention.flash_attn_metadata.problem import MAX_SECTIONS, Workload
from tiling_core.ops.attention.flash_attn_metadata.schedule import (
    MAX_CUBES,
    MAX_VECTORS,
    Plan,
    Section,
)
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Decoded, Leaf, Member, Struct

_RECORD_WORDS = 16
_RECORD_BYTES = 4 * _RECORD_WORDS


def _record(name: str, **meanings: str) -> Struct:
    """Declare a record whose value is a tuple of its words, in order."""
    words = (
        Member(UINT32, word, text, itemgetter(index))
        for index, (word, text) in enumerate(meanings.items())
    )
    spare = (_RECORD_WORDS - len(meanings),)
    return Struct(name, *words, Member(UINT32, "reserved", "0", dims=spare, shown=False))


_HEAD = _record(
    "HeadMetadata",
    sectionNum="sections: runs of heads that share the L2 cache",
    isFd="1 if any row is split across cores",
    mBaseSize="query lines in a block",
    s2BaseSize="KV tokens in a block",
)
_CUBE = _record(
    "FaMetadata",
    bn2Start="the head at which this cube core starts",
    mStart="the row at which it starts",
    s2Start="the column at which it starts",
    bn2End="the head at which it ends",
    mEnd="the row at which it ends",
    s2End="the column before which it ends",
    firstFdDataWorkspaceIdx="the workspace slot for its first part of a split row",
)
_VECTOR = _record(
    "FdMetadata",
    bn2Idx="the head of the split row that this vector core merges",
    mIdx="the row",
    workspaceIdx="the slot of the row's first part",
    workspaceNum="the row's number of parts",
    mStart="this core's first line within the row",
    mNum="this core's number of lines",
)


class _Table:
    """One section's records for one kind of core."""

    def __init__(self, record: Struct, count: int) -> None:
        *words, reserved = record.members
        self._record, self._empty = record, bytes(count * _RECORD_BYTES)
        self._pack, self._gap = record.format_of(words).pack, bytes(reserved.size)

    def pack(self, used: list[tuple[int, ...]]) -> bytes:
        records = self._gap.join(starmap(self._pack, used))
        return records + self._empty[len(records) :]

    def decode(self, data: bytes, start: int, sections: int) -> list[list[Decoded]]:
        """A decoded table ends at its last used record."""
        size, tables = len(self._empty), []
        for at in range(start, start + sections * size, size):
            table = data[at : at + size]
            end = 0 if table == self._empty else len(table.rstrip(b"\0"))
            tables.append(self._record.decode_each(table, range(0, end, _RECORD_BYTES)))
        return tables


_TABLES = {"faMetadata": _Table(_CUBE, MAX_CUBES), "fdMetadata": _Table(_VECTOR, MAX_VECTORS)}


class _Metadata(Struct):
    """Records are packed a table at a time, as there can be 55,000 of them."""

    def pack(self, figures: object) -> tuple[bytes, list[Leaf]]:
        pieces = [_HEAD.pack(self.getters["headMetadata"](figures))[0]]
        for name, table in _TABLES.items():
            pieces += map(table.pack, self.getters[name](figures))
        return b"".join(pieces).ljust(self.size, b"\0"), []

    def decode(self, data: bytes, start: int = 0) -> Decoded:
        decoded: Decoded = {"headMetadata": _HEAD.decode(data, start)}
        sections = self.members[1].dims[0]
        for name, table in _TABLES.items():
            decoded[name] = table.decode(data, start + self.offsets[name], sections)
        return decoded


def words_for(sections: int) -> int:
    return _RECORD_WORDS * (1 + sections * (MAX_CUBES + MAX_VECTORS))


@lru_cache(maxsize=64)
def struct_with(sections: int, spare_words: int = 0) -> Struct:
    cubes, vectors = (sections, MAX_CUBES), (sections, MAX_VECTORS)
    spare = Member(
        UINT32, "unused", "the rest of a longer tensor", dims=(spare_words,), shown=False
    )
    return _Metadata(
        "FlashAttnMetadata",
        Member(_HEAD, "headMetadata", "the header", _header),
        Member(_CUBE, "faMetadata", "by section, each cube core's work", _cube_tables, cubes),
        Member(_VECTOR, "fdMetadata", "by section, each vector core's", _vector_tables, vectors),
        *([spare] if spare_words else []),
        zeroed=True,
        generic=True,
    )


def struct_for_data(data: bytes) -> Struct:
    sections = int.from_bytes(data[:4], "little")
    if not 1 <= sections <= MAX_SECTIONS:
        message = f"the first word, sectionNum, is {sections}, but must be 1 to {MAX_SECTIONS}"
        raise refuse("/tiling_data", message)
    return struct_with(sections)


def _cube_records(section: Section) -> list[tuple[int, ...]]:
    ends = section.division.ends
    triples = zip([(section.heads.start, 0, 0), *ends], ends, section.slots, strict=False)
    return [(*start, *end, slot) for start, end, slot in triples]


def _vector_records(section: Section) -> list[tuple[int, ...]]:
    return [
        (split.head, split.row, split.slot, split.parts, first_line, lines)
        for split, first_line, lines in section.merges
    ]


def _header(figures: Figures) -> tuple[int, ...]:
    sections, geometry = figures.plan.sections, figures.problem.blocks.geometry
    splits_rows = any(section.merges for section in sections)
    return len(sections), splits_rows, geometry.height, geometry.width


def _cube_tables(figures: Figures) -> list[list[tuple[int, ...]]]:
    return [*map(_cube_records, figures.plan.sections)]


def _vector_tables(figures: Figures) -> list[list[tuple[int, ...]]]:
    return [*map(_vector_records, figures.plan.sections)]


def launch(work: Workload, plan: Plan) -> Launch:
    sections = plan.sections
    warnings = []
    if (most := max(section.blocks for section in sections)) >> 32:
        message = f"a section has {most} live blocks, of which count upstream keeps 32 bits"
        warnings.append(VALUE_WRAPPED.warning(message))
    spare = work.output_words - words_for(len(sections)) if work.output_words else 0
    return Launch(
        key=None,
        block_dim=None,
        workspaces=[],
        struct=struct_with(len(sections), spare),
        warnings=warnings,
        schedule_mode=None,
    )
