"""The operators that are the elementwise engine and a record of `data/elementwise.json`.

Beyond the common fields, a record has `shapes` (a rule of `shapes.RULES`), `workspace`, `struct`
and `layout`, and may have `max_rank`, `reserved_bytes`, `dcache_bytes`, `member` (under which the
layout is nested), `tail` (the members after it, some copying an `attr`) and `key_fields`. A row
has the figures of a `Kernel`, its finished `key`, and a `variant` where attributes choose.
"""

from tiling_core.declare.operator import Call, Inferred, Operator
from tiling_core.engines import elementwise as engine
from tiling_core.engines.common import check_element_limit, check_rank_limit, empty_faults
from tiling_core.engines.elementwise.tiler import Elementwise, Kernel
from tiling_core.engines.elementwise.wire import LAYOUTS
from tiling_core.model.arith import ceil_div
from tiling_core.model.dtypes import BITS
from tiling_core.model.errors import refusal
from tiling_core.model.wording import listed
from tiling_core.ops._table import Fields, Record, load_table
from tiling_core.ops.elementwise import cosh, shapes, variants
from tiling_core.wire.keys import PackedKey, Param, PlainKey, number
from tiling_core.wire.structs import FLOAT, INT32, INT64, Member, Struct

_LAYOUTS = {**LAYOUTS, "cosh": cosh.LAYOUT}
_TAIL_TYPES = {"float32": FLOAT, "int32": INT32, "int64": INT64}


def _key(fields: Fields) -> PlainKey | PackedKey:
    keys = {row["key"] for row in fields["rows"]}
    if "key_fields" not in fields:
        inputs = {
            key: [r["dtypes"][:-1] for r in fields["rows"] if r["key"] == key] for key in keys
        }
        return PlainKey({key: listed(map("/".join, inputs[key])) for key in sorted(keys)})
    params, shift = [], 0
    for field in fields["key_fields"]:
        name, bits, meaning = field["name"], field["bits"], field["meaning"]
        # The kernels are compiled for both values of a one-bit mode, though a tiler sets just one.
        stored = {(key >> shift) % (1 << bits) for key in keys} if bits > 1 else {0, 1}
        indexed = field.get("values")
        params.append(
            Param(name, bits, indexed, meaning) if indexed else number(name, bits, meaning, stored)
        )
        shift += bits
    return PackedKey(*params)


def _struct(fields: Fields) -> Struct:
    base = _LAYOUTS[fields["layout"]].struct
    head = base.members
    if "member" in fields:
        head = (Member(base, fields["member"], "the division of the work"),)
    tail = (Member(_TAIL_TYPES[m["type"]], m["name"], m["meaning"]) for m in fields.get("tail", ()))
    return Struct(fields["struct"], *head, *tail)


def _read_kernels(fields: Fields) -> list[Kernel]:
    key, struct = _key(fields), _struct(fields)
    return [
        Kernel(
            min_bits=row["min_bits"],
            max_bits=row["max_bits"],
            buffers=row["buffers"],
            key=(row["key"], key.read(row["key"])),
            variant=row.get("variant", ""),
            reserved_bytes=fields.get("reserved_bytes", 0),
            cache_bytes=fields.get("dcache_bytes"),
            workspace=fields["workspace"],
            struct=struct,
            member=fields.get("member"),
            layout=_LAYOUTS[fields["layout"]].write,
        )
        for row in fields["rows"]
    ]


def _declare(record: Record) -> Operator[Elementwise]:
    fields = record.fields
    agree = shapes.RULES.get(record.name) or shapes.RULES[fields["shapes"]]
    choose = variants.CHOOSERS.get(record.name)
    copied = {
        member["name"]: member["attr"] for member in fields.get("tail", ()) if "attr" in member
    }
    names, (output_name,) = list(fields["inputs"]), fields["output"]
    max_rank, is_cosh = fields.get("max_rank"), fields["layout"] == "cosh"

    def check(call: Call) -> tuple[Elementwise, Inferred | None]:
        inputs = [*map(call.inputs.__getitem__, names)]
        tiled, shape = agree(call, inputs)
        if max_rank:
            check_rank_limit(inputs[0], max_rank)
        elements, unit = tiled.elements, "element"
        if elements == 0 and not is_cosh:
            raise refusal(*empty_faults(call, [tiled]))
        if BITS[tiled.dtype] == 4:
            # Two 4-bit elements are handled as one byte.
            elements, unit = ceil_div(elements, 2), "byte"
        check_element_limit(tiled, elements)
        row = call.rows[0]
        if choose:
            variant, tail = choose(call)
            row = next(row for row in call.rows if row.facts.variant == variant)
        else:
            tail = {member: call.attrs[attr] for member, attr in copied.items()}
        inferred = None if shape is None else {output_name: (shape, row.dtypes[-1])}
        return Elementwise(row.facts, elements, tail, unit), inferred

    return Operator(
        name=record.name,
        summary=record.summary,
        tag="Elementwise",
        signature=record.signature,
        examples=record.examples,
        hazards=shapes.HAZARDS.get(fields["shapes"], ()) + variants.HAZARDS.get(record.name, ()),
        check=check,
        templates=[cosh.TEMPLATE if is_cosh else engine.TEMPLATE],
        key=_key(fields),
        structs=[record.rows[0].facts.struct],
    )


OPERATORS = load_table("elementwise", _read_kernels, _declare)
