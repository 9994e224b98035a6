"""Whether an operator has a kernel for a family and a mix of dtypes, and what is nearest if not."""

from collections.abc import Iterator, Sequence

from tiling_core.declare.operator import Call
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.model.errors import Fault
from tiling_core.model.hazards import NO_PREBUILT_KERNEL
from tiling_core.model.platforms import Platform, parts_of
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import listed

_NEAREST_ROWS = 4


def family_fault(op: str, signature: Signature, platform: Platform) -> Fault:
    families = sorted(signature.rows)
    known = f"{platform.name} is a known part of the family {platform.family}"
    newest = max(families, key=lambda family: parts_of(family)[0].arch)
    others = f"{listed(families, 'and')} (such as {parts_of(newest)[-1].name})"
    if platform.family in signature.uncovered:
        message = f"{known}, where CANN tiles {op} in another way; this service covers {others}"
        return Fault("/platform", message, families, "not_covered")
    message = f"{known}, but {op} has no kernel there; it has one on {others}"
    return Fault("/platform", message, families, "no_kernel")


def port_dtype_fault(op: str, port: Port, tensor: Tensor) -> Fault:
    message = f"{port.name} is {tensor.dtype}, but {op} takes it as {listed(port.dtypes)}"
    return Fault(f"{tensor.pointer}/dtype", message, port.dtypes, "no_kernel")


def match_rows(signature: Signature, call: Call) -> None:
    """Set the rows that the call's dtypes match, or add faults for the tensors that stand out."""
    inputs, outputs, family = call.inputs, call.outputs, call.platform.family
    dtypes = [inputs[name].dtype if name in inputs else "" for name in signature.tied_inputs]
    if outputs is not None:
        dtypes += [
            outputs[name].dtype if name in outputs else "" for name in signature.tied_outputs
        ]
    if rows := signature.rows_by_dtypes[family].get(tuple(dtypes)):
        call.rows = rows
        if not rows[0].prebuilt:
            message = (
                f"the tiler and the kernel source of {call.op} handle "
                f"{listed(dict.fromkeys(dtypes), 'and')}, but CANN ships no binary for it"
            )
            call.warnings.append(NO_PREBUILT_KERNEL.warning(message))
        return
    # While the inputs match no row, an output is blamed only for a dtype that no row gives it.
    tensors = [*map(inputs.get, signature.tied_inputs)]
    fitting = [row for row in signature.rows[family] if not any(_misfits(row, tensors))]
    rows = fitting or [row for row in signature.rows[family] if row.prebuilt]
    for place, name in enumerate(signature.tied_outputs if outputs else (), len(tensors)):
        output = (outputs or {}).get(name)
        possible = output and any(row.dtypes[place] == output.dtype for row in rows)
        tensors.append(None if possible and not fitting else output)
    call.faults += _row_faults(signature, call, rows, tensors)


def _misfits(row: Row, tensors: Sequence[Tensor | None]) -> list[bool]:
    pairs = zip(tensors, row.dtypes, strict=False)
    return [tensor is not None and tensor.dtype != dtype for tensor, dtype in pairs]


def _row_faults(
    signature: Signature, call: Call, rows: Sequence[Row], tensors: Sequence[Tensor | None]
) -> Iterator[Fault]:
    """Blame the tensors that the nearest row disagrees with: one fault for each of their dtypes."""
    ranked = sorted(rows, key=lambda row: (sum(_misfits(row, tensors)), _misfits(row, tensors)))
    misfits = _misfits(ranked[0], tensors)
    equals = [row for row in ranked if _misfits(row, tensors) == misfits]
    blamed: dict[str, list[tuple[int, Tensor]]] = {}
    for place, tensor in enumerate(tensors):
        if tensor and misfits[place]:
            blamed.setdefault(tensor.dtype, []).append((place, tensor))
    kept = [f"{t.name} {t.dtype}" for t, bad in zip(tensors, misfits, strict=True) if t and not bad]
    beside = f" beside {listed(kept, 'and')}" if kept else ""
    for dtype, group in blamed.items():
        place, first = group[0]
        allowed = list(dict.fromkeys(row.dtypes[place] for row in equals))
        names = listed((tensor.name for _, tensor in group), "and")
        message = (
            f"{call.op} has no kernel on {call.platform.name} for {names} in {dtype}{beside}; "
            f"{first.name} may be {listed(allowed)}"
        )
        if len(tensors) > 1:
            message += f". {_show_rows(signature, ranked)}"
        yield Fault(f"{first.pointer}/dtype", message, allowed, "no_kernel")


def _show_rows(signature: Signature, ranked: Sequence[Row]) -> str:
    names = ", ".join(signature.tied_inputs + signature.tied_outputs)
    distinct = list(dict.fromkeys(row.dtypes for row in ranked))[:_NEAREST_ROWS]
    return f"The nearest rows of ({names}): " + ", ".join(f"({', '.join(d)})" for d in distinct)
