"""Structs, keys and arithmetic."""

import ctypes
import math
import struct
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiling_core import TilingError
from tiling_core.model.arith import ceil_div, f32, signed, trunc_div
from tiling_core.model.values import round_float
from tiling_core.request.registry import all_operators
from tiling_core.wire.keys import PackedKey, Param, flag, number
from tiling_core.wire.scalars import FLOAT, INT32, INT64, UINT8, UINT32
from tiling_core.wire.structs import Member, Struct

WIRES = [wire for op in all_operators() for wire in op.wires]
STRUCTS = [*dict.fromkeys(s for wire in WIRES if not wire.struct_for_data for s in wire.structs)]
PACKED_KEYS = [wire.key for wire in WIRES if isinstance(wire.key, PackedKey)]
INNER = Struct("Inner", Member(UINT8, "tag", ""), Member(UINT32, "size", "", "size"))
OUTER = Struct(
    "Outer",
    Member(FLOAT, "scale", "", "scale"),
    Member(INT64, "dims", "", "dims", (2, 2)),
    Member(INNER, "inner", ""),
    Member(INT32, "last", "", "last"),
)


class Values(NamedTuple):
    scale: float | None = None
    dims: list | None = None
    size: int | None = None
    last: int | None = None


def by_name(layout):
    """Copy a struct, with each member read from a dict by its own name."""
    members = (
        m._replace(
            source=itemgetter(m.name),
            type=by_name(m.type) if isinstance(m.type, Struct) else m.type,
        )
        for m in layout.members
    )
    return Struct(layout.name, *members, align=layout.align, packed=layout.packed)


def values_of(kind, dims=()):
    if dims:
        return st.lists(values_of(kind, dims[1:]), min_size=dims[0], max_size=dims[0])
    if isinstance(kind, Struct):
        shown = [member for member in kind.members if member.shown]
        return st.fixed_dictionaries({m.name: values_of(m.type, m.dims) for m in shown})
    if kind is FLOAT:
        return st.floats(width=32, allow_nan=False, allow_infinity=False)
    return st.integers(kind.low, kind.high)


@given(st.data())
def test_packing_and_decoding_a_struct_are_inverses(data):
    layout = data.draw(st.sampled_from([s for s in STRUCTS if s.size <= 2048]))
    values = data.draw(values_of(layout))
    packed, wrapped = by_name(layout).pack(values)
    assert (len(packed), wrapped) == (layout.size, [])
    assert layout.decode(packed) == values
    assert list(layout.decode(packed)) == [m.name for m in layout.members if m.shown]


def test_members_are_aligned_and_what_has_no_value_is_zero_and_unwritten():
    values = Values(dims=[[], [7]], size=9)
    assert OUTER.pack(values)[0] == struct.pack("<24xq12xI8x", 7, 9)
    assert [(m.path, m.offset) for m in OUTER.written(values)] == [
        ("dims[1][0]", 24),
        ("inner.size", 44),
    ]
    cleared = Struct("Cleared", *OUTER.members, zeroed=True)
    assert [m.path for m in cleared.written(values)] == [m.path for m in OUTER.leaves()]


def test_a_misspelt_source_or_a_repeated_member_fails():
    with pytest.raises(AttributeError, match="sise"):
        Struct("S", Member(INT32, "size", "", "sise")).pack(Values())
    with pytest.raises(ValueError, match="two members named tag"):
        Struct("S", *INNER.members, INNER.members[0])


def test_a_list_too_long_for_its_array_fails():
    for dims in ([[1, 2, 3]], [[], [], []]):
        with pytest.raises(IndexError, match="items"):
            OUTER.pack(Values(dims=dims))


@pytest.mark.parametrize("dims", [(), (3,), (2, 3), (9, 2), (2, 2, 2)])
@pytest.mark.parametrize(("kind", "dtype"), [(INT32, "<i4"), (FLOAT, "<f4")])
def test_a_member_of_any_name_and_rank_is_written_and_read(dims, kind, dtype):
    name, array = "'}\nnumbers", np.arange(1, 1 + math.prod(dims), dtype=dtype).reshape(dims)
    layout = Struct("S", Member(kind, name, "", lambda _: array.tolist(), dims))
    assert layout.pack(None) == (array.tobytes(), [])
    assert layout.decode(array.tobytes()) == {name: array.tolist()}


def test_alignment_can_be_forced_or_dropped():
    forced = Struct("Forced", Member(INT32, "a", ""), align=8)
    holder = Struct(
        "Holder", Member(INT32, "a", ""), Member(forced, "b", ""), Member(UINT8, "c", "", align=16)
    )
    assert (holder.offsets, holder.size) == ({"a": 0, "b": 8, "c": 16}, 32)
    assert Struct("Packed", *INNER.members, packed=True).size == 5


def test_an_integer_that_does_not_fit_wraps_and_is_reported():
    packed, wrapped = OUTER.pack(Values(dims=[[2**64 + 1]], size=2**32 + 5, last=2**31))
    assert [leaf.path for leaf in wrapped] == ["dims[0][0]", "inner.size", "last"]
    assert packed == struct.pack("<8xq28xIi4x", 1, 5, -(2**31))


def test_every_nan_is_stored_alike_and_non_finite_floats_decode_as_strings():
    assert OUTER.pack(Values(-math.nan))[0][:4] == bytes.fromhex("0000c07f")
    spelled = [OUTER.decode(OUTER.pack(Values(x))[0])["scale"] for x in (-math.inf, math.nan)]
    assert spelled == ["-inf", "nan"]


def test_a_key_stores_an_index_unless_the_parameter_is_literal():
    key = PackedKey(flag("a", ""), Param("b", 2, (64, 128, 256), ""), number("c", 8, "", {3, 27}))
    assert key.pack(1, 256, 27) == (1 + (2 << 1) + (27 << 3), {"a": 1, "b": 256, "c": 27})
    for bad, blamed in (
        (3 << 1, "b .bits 1 to 2. is 3"),
        (4 << 3, "c "),
        (1 << 11 | 24, "above c"),
    ):
        with pytest.raises(TilingError, match=blamed):
            key.read(bad)


@given(st.data())
def test_packing_and_reading_a_key_are_inverses(data):
    key = PackedKey(*data.draw(st.sampled_from(PACKED_KEYS)).params)
    packed, fields = key.pack(*(data.draw(st.sampled_from(p.values)) for p in key.params))
    assert key.read(packed) == fields


def test_division_follows_upstream():
    assert [ceil_div(7, 2), ceil_div(7, 0), trunc_div(-7, 2), trunc_div(7, 2)] == [4, 7, -3, 3]


@given(st.integers(-(2**40), 2**40))
def test_narrowing_is_cs(value):
    assert signed(value, 32) == ctypes.c_int32(value).value


@given(st.integers(0, 2**23 - 1), st.integers(30, 38), st.integers(-2, 2))
def test_an_int64_is_rounded_to_binary32_once(digits, shift, nudge):
    near_a_tie = ((2**24 + 2 * digits + 1) << shift) + nudge
    assert f32(near_a_tie) == float(np.array([near_a_tie], np.int64).astype(np.float32)[0])


@given(st.floats(-70000, 70000) | st.floats(-1e-4, 1e-4))
def test_rounding_to_float16_is_numpys(value):
    with np.errstate(over="ignore"):
        assert str(round_float(value, "float16")) == str(float(np.float16(value)))


@pytest.mark.parametrize(
    ("value", "rounded"), [(257, 256), (259, 260), (257.0001, 258), (3.4e38, math.inf), (1e-41, 0)]
)
def test_rounding_to_bfloat16_breaks_ties_to_even(value, rounded):
    assert round_float(value, "bfloat16") == rounded
