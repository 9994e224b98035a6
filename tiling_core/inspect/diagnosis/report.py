"""The answer of POST /diagnose. What cannot be known is null, with a note on what would tell."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tiling_core.declare.operator import Operator
from tiling_core.inspect.decode import decode_pasted
from tiling_core.inspect.diagnosis.shares import share_faults
from tiling_core.inspect.diagnosis.suspects import launch_faults, member_faults
from tiling_core.inspect.forms import check_diagnose_form
from tiling_core.inspect.logs.faults import launches_in
from tiling_core.inspect.logs.launch import LoggedLaunch
from tiling_core.inspect.meanings import families_with, notes_on_chip
from tiling_core.inspect.own_structs import decode_own, own_struct
from tiling_core.inspect.pasted import Pasted, facts_of, notes_on_data
from tiling_core.model.catalog import fold_name
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.long_answers import gather
from tiling_core.model.pacing import checkpoint
from tiling_core.model.platforms import Platform, all_platforms, resolve_platform
from tiling_core.request.registry import find_operator, operator_files

if TYPE_CHECKING:
    from tiling_core.inspect.headers.reader import OwnStruct

Entry = dict[str, Any]

SUSPECT = "Suspect: "
_MAX_OWN_VALUES = 10_000_000
_FIELDS = ("kernel_name", "op", "tiling_key", "key_fields", "block_dim", "struct", "offset")


def diagnose_log(body: object) -> dict[str, Any]:
    """Answer the body of POST /diagnose, checking its form too."""
    fields = check_diagnose_form(body)
    platform = resolve_platform(fields["platform"]) if "platform" in fields else None
    own = own_struct(fields) if "header" in fields else None
    launches = launches_in(fields["log"], "/log")
    owners = _owners(own, launches, is_named="struct" in fields) if own else set()
    if own:
        _check_size(own, [launch for launch in launches if _op_name(launch) in owners])
    faults = _entries(launches, own, owners, platform)
    return {"faults": gather(faults, "faults", "/log", "give a part of the log")}


def _entries(
    launches: Sequence[LoggedLaunch],
    own: "OwnStruct | None",
    owners: set[str | None],
    platform: Platform | None,
) -> Iterator[Entry]:
    for launch in launches:
        checkpoint()
        entry = _entry(launch, own if _op_name(launch) in owners else None, platform)
        if own and _op_name(launch) not in owners:
            entry["notes"].append(f"The header's {own.struct.name} is not used for this kernel.")
        yield entry


def _check_size(own: "OwnStruct", launches: Sequence[LoggedLaunch]) -> None:
    count = sum(launch.has_data for launch in launches)
    if count * own.values > _MAX_OWN_VALUES:
        message = (
            f"{count} faults with a {own.struct.name} each make more than {_MAX_OWN_VALUES} "
            "values; give a part of the log"
        )
        raise refuse("/log", message)


def _op_name(launch: LoggedLaunch) -> str | None:
    return launch.named.op if launch.named else None


def _covered(name: str | None) -> Operator | None:
    return find_operator(name) if name and fold_name(name) in operator_files() else None


def _owners(own: "OwnStruct", launches: Sequence[LoggedLaunch], is_named: bool) -> set[str | None]:
    """Choose the operators that the header is for: its namesakes, or else those that we lack."""
    names = {_op_name(launch) for launch in launches}
    stem = fold_name(own.struct.name).removesuffix("data").removesuffix("tiling")
    if namesakes := {name for name in names if name and fold_name(name) == stem}:
        return {*namesakes}
    if is_named and len(names) == 1:
        return names
    keys = {(_op_name(launch), launch.key) for launch in launches}
    return {name for name, key in keys if not ((op := _covered(name)) and families_with(op, key))}


def _entry(launch: LoggedLaunch, own: "OwnStruct | None", platform: Platform | None) -> Entry:
    op, pasted = _covered(_op_name(launch)), Pasted(launch=launch)
    entry: Entry = {"line": launch.line, **dict.fromkeys((*_FIELDS, "decoded")), "notes": []}
    entry |= facts_of(launch) | {"op": op.name if op else _op_name(launch)}
    if launch.named and launch.named.static:
        op = None
    elif own:
        op = None
        _read_as_own(entry, own, pasted)
    elif op:
        _read_as_covered(entry, op, pasted, platform)
    else:
        entry["notes"].append(_why_unknown(launch))
    suspects = [f"{SUSPECT}{fault}." for fault in _faults(entry, launch, op, platform)]
    entry["notes"] = [*suspects, *entry["notes"], *notes_on_data(pasted)]
    return entry


def _why_unknown(launch: LoggedLaunch) -> str:
    if launch.named and launch.named.name:
        name = launch.named.op or "This kernel"
        return f'{name} is not covered by this service; give "header" with its tiling struct.'
    return (
        'No operator is named here. Give the log with its "fault kernel_name=" line, or "header" '
        "with the tiling struct."
    )


def _read_as_own(entry: Entry, own: "OwnStruct", pasted: Pasted) -> None:
    entry["struct"] = own.struct.name
    entry["notes"] += own.notes
    try:
        answer = decode_own(own, pasted)
    except TilingError as error:
        entry["notes"].append(_note_on(error))
        return
    entry |= {"decoded": answer["decoded"], "offset": answer.get("offset")}
    if spare := answer["trailing_bytes"]:
        entry["notes"].append(f"The header's struct ends {spare} bytes before the data does.")


def _read_as_covered(entry: Entry, op: Operator, pasted: Pasted, platform: Platform | None) -> None:
    key = entry["tiling_key"] if any(wire.key for wire in op.wires) else None
    fields: dict[str, Any] = {"tiling_key": key}
    if platform:
        fields["platform"] = platform.name
    answer: dict[str, Any] = {}
    try:
        answer = decode_pasted(op, fields, pasted)
    except TilingError as error:
        entry["notes"].append(_note_on(error))
        with suppress(TilingError):
            answer = decode_pasted(op, fields, Pasted())
    entry |= {name: answer.get(name) for name in ("struct", "offset", "decoded")}
    if key is not None:
        entry["key_fields"] = answer.get("key_fields")
    if answer and not platform:
        entry["notes"] += notes_on_chip(op, key)


def _note_on(error: TilingError) -> str:
    fault = error.errors[0]
    note = f"The members are not read: {fault['message']}."
    if fault["pointer"] in ("/offset", "/tiling_key"):
        return f"{note} Those are fields of decode, which takes this fault's lines."
    return note


def _faults(
    entry: Entry, launch: LoggedLaunch, op: Operator | None, platform: Platform | None
) -> Iterator[str]:
    yield from launch_faults(launch, [platform] if platform else [*all_platforms().values()])
    if members := entry["decoded"]:
        yield from member_faults(members, launch)
        if op:
            yield from share_faults(members, launch.block_dim)
