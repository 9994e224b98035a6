"""From a request to a `Call`, in one reading: names, dtypes, values and the signature.

Nothing is taken on trust, but a fault of form is only noticed here, not worded well: `form` does
that, for a request that has been refused.
"""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from tiling_core.declare.call import Call
from tiling_core.declare.examples import Request
from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Attr, Port
from tiling_core.model.catalog import CANN_VERSION
from tiling_core.model.errors import MAX_ERRORS, Fault, TilingError, refuse, unknown_name
from tiling_core.model.platforms import Platform, resolve_platform
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import nearest, quote
from tiling_core.request.attrs import read_attr, wanted_for
from tiling_core.request.form import REQUEST_FIELDS, check_form, check_platform
from tiling_core.request.rows import family_fault, match_rows, port_dtype_fault
from tiling_core.request.tensors import read_list, read_tensor

_VERSIONS = (CANN_VERSION, CANN_VERSION.rpartition(".")[0])
_USUAL_FIELDS = frozenset({"platform", "inputs", "outputs", "attrs"})
_BY_NAME = (dict, type(None))

_Ports = Mapping[str, tuple[Port, str]]


def resolve(op: Operator, request: Request) -> Call:
    """Bind a request to its operator's signature. The call's `faults` has every fault found."""
    inputs, outputs, attrs = request.get("inputs"), request.get("outputs"), request.get("attrs")
    if not (type(inputs) in _BY_NAME and type(outputs) in _BY_NAME and type(attrs) in _BY_NAME):
        return resolve(op, check_form(request))
    signature, given = op.signature, request.get("platform")
    platform = _named_platform(given) if type(given) is str else _read_platform(given)
    call = Call(op.name, platform, signature.defaults.copy())
    if not _USUAL_FIELDS.issuperset(request):
        _read_switches(call, request)
    is_covered = platform.family in op.tiler_by_family
    if not is_covered:
        call.faults.append(family_fault(op, platform))

    if inputs:
        _read_ports(op, call, "input", signature.input_ports, inputs, call.inputs, call.lists)
    if not signature.required_inputs <= call.inputs.keys():
        _report_missing(op, call, signature.input_ports, call.inputs)
    if outputs is not None:
        ports, call.outputs = signature.output_ports, {}
        _read_ports(op, call, "output", ports, outputs, call.outputs, call.output_lists)
        _report_missing(op, call, ports, call.outputs)
    if is_covered:
        match_rows(op, call)
    for name in signature.droppable_inputs:
        _drop_if_empty(call, name)

    if attrs:
        _read_attrs(call, signature.attrs_by_name, attrs)
    if len(call.attrs) < len(signature.attrs):
        _report_missing_attrs(call, signature.attrs_by_name)
    return call


def _read_platform(given: Any) -> Platform:
    try:
        return _changed_platform(**given)
    except TypeError:
        return resolve_platform(check_platform(given, "/platform"))


@lru_cache(maxsize=256)
def _named_platform(name: str) -> Platform:
    return resolve_platform(check_platform(name, "/platform"))


@lru_cache(maxsize=4096, typed=True)
def _changed_platform(**fields: object) -> Platform:
    return resolve_platform(check_platform(fields, "/platform"))


def _read_switches(call: Call, request: Request) -> None:
    for name in request.keys() - _USUAL_FIELDS:
        if name not in REQUEST_FIELDS:
            raise refuse(*unknown_name("", "a field of a request", name, [*REQUEST_FIELDS]))
        if request[name] is not None:
            REQUEST_FIELDS[name](request[name], f"/{name}")
    call.deterministic = bool(request.get("deterministic"))
    if (version := request.get("cann_version")) not in (None, *_VERSIONS):
        message = (
            f"cann_version is {quote(version)}, but this service covers only CANN {CANN_VERSION}, "
            "and tilings differ between releases"
        )
        raise refuse("/cann_version", message, _VERSIONS, "not_covered")


def _note(call: Call, pointer: str, error: TilingError) -> None:
    call.unread.add(pointer)
    call.faults += (
        Fault(item["pointer"], item["message"], item.get("allowed", ()), error.code)
        for item in error.errors
    )


def _note_unknown(call: Call, pointer: str, what: str, name: object, names: list[str]) -> str:
    """Give the name that was probably meant, which then counts as unread, not as left out."""
    if len(call.faults) >= MAX_ERRORS:
        return ""
    call.faults.append(unknown_name(pointer, f"an {what} of {call.op}", name, names))
    meant = "".join(nearest(name, names, 1)) if isinstance(name, str) else ""
    call.unread.add(f"{pointer}/{meant}")
    return meant


def _read_ports(
    op: Operator,
    call: Call,
    what: str,
    ports: _Ports,
    given: Mapping[str, Any],
    tensors: dict[str, Tensor],
    lists: dict[str, list[Tensor]],
) -> None:
    for name, fields in given.items():
        if (known := ports.get(name)) is None:
            _note_unknown(call, f"/{what}s", what, name, list(ports))
            continue
        if fields is None:
            continue
        port, pointer = known
        try:
            if not port.many:
                tensors[name] = read_tensor(op, port, pointer, fields)
            elif items := read_list(op, port, pointer, fields):
                tensors[name], lists[name] = items[0], items
        except TilingError as error:
            _note(call, pointer, error)
        if port.dtypes and name in tensors and tensors[name].cell not in port.dtypes:
            call.faults.append(port_dtype_fault(call.op, port, tensors[name]))


def _drop_if_empty(call: Call, name: str) -> None:
    tensor = call.inputs.get(name)
    if tensor and tensor.shape == (0,) and len(call.lists.get(name, ())) <= 1:
        del call.inputs[name]
        call.lists.pop(name, None)
        call.dropped += (name,)


def _report_missing(op: Operator, call: Call, ports: _Ports, present: Mapping[str, Tensor]) -> None:
    for name, (port, pointer) in ports.items():
        if not port.required or name in present or pointer in call.unread:
            continue
        if pointer.startswith("/outputs"):
            advice = "given outputs must be complete, so add it or leave outputs out"
        else:
            sample = next(filter(None, (each["inputs"].get(name) for each in op.examples.values())))
            shown = sample[:2] if isinstance(sample, list) else sample
            advice = f'add it, as in "{name}": {json.dumps(shown)}'
        call.unread.add(pointer)
        call.faults.append(Fault(pointer, f"{op.name} needs {name} ({port.meaning}); {advice}"))


def _read_attrs(
    call: Call, declared: Mapping[str, tuple[Attr, str]], given: Mapping[str, Any]
) -> None:
    for name, value in given.items():
        if name not in declared:
            meant = _note_unknown(call, "/attrs", "attribute", name, list(declared))
            if meant not in given:
                call.attrs.pop(meant, None)
        elif value is not None:
            attr, pointer = declared[name]
            try:
                call.attrs[name] = read_attr(attr, pointer, value)
            except TilingError as error:
                call.attrs.pop(name, None)
                _note(call, pointer, error)


def _report_missing_attrs(call: Call, declared: Mapping[str, tuple[Attr, str]]) -> None:
    for name, (attr, pointer) in declared.items():
        if name not in call.attrs and pointer not in call.unread:
            message = f"{call.op} needs the attribute {name} ({attr.meaning}): {wanted_for(attr)}"
            call.unread.add(pointer)
            call.faults.append(Fault(pointer, message, attr.choices))
