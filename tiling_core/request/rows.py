"""Whether an operator has a kernel for a family and a mix of dtypes, and what is nearest if not."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from tiling_core.declare.call import Call
from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.model.errors import Fault
from tiling_core.model.hazards import NO_PREBUILT_KERNEL
from tiling_core.model.platforms import Platform, parts_of
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import listed

_NEAREST_ROWS = 4
_NO_KERNEL = "CANN's open source has no kernel"


def family_fault(op: Operator, platform: Platform) -> Fault:
    families = [*op.rows]
    known = f"{platform.name} is a known part of the family {platform.family}"
    newest = max(families, key=lambda family: parts_of(family)[0].arch)
    others = f"{listed(families, 'and')} (such as {parts_of(newest)[-1].name})"
    if platform.family in op.closed:
        message = f"{known}, where CANN tiles {op.name} with closed code, which cannot be covered"
    elif platform.family in op.unbuilt:
        message = f"{known}, where CANN tiles {op.name} with an open tiler that is not built here"
    else:
        message = (
            f"{known}, but {_NO_KERNEL} for {op.name} there (the toolkit may ship a closed one); "
            f"this service covers {others}"
        )
        return Fault("/platform", message, families, "no_kernel")
    message += f"; this service covers {others}"
    if op.open_nearby and platform.family in op.closed:
        message += f". {op.open_nearby}"
    return Fault("/platform", message, families, "not_covered")


def port_dtype_fault(op: str, port: Port, tensor: Tensor) -> Fault:
    message = f"{tensor.name} is {tensor.cell}, but {op} takes it as {listed(port.dtypes)}"
    return Fault(f"{tensor.pointer}/dtype", message, port.dtypes, "no_kernel")


def match_rows(op: Operator, call: Call) -> None:
    """Set the rows that the call's dtypes match, or add faults for the tensors that stand out."""
    signature = op.signature
    tensors = [*map(call.inputs.get, signature.tied_inputs)]
    if call.outputs is not None:
        tensors += map(call.outputs.get, signature.tied_outputs)
    cells = tuple([tensor and tensor.cell for tensor in tensors])
    call.rows = _matching(op, call.platform.family, cells)
    if not call.rows:
        call.faults += _no_row(op, call, tensors)
    elif not call.rows[0].prebuilt:
        dtypes = listed(dict.fromkeys(filter(None, cells)), "and")
        message = (
            f"the tiler and the kernel source of {call.op} handle {dtypes}, but CANN's open source "
            "builds no binary for it"
        )
        call.warnings.append(NO_PREBUILT_KERNEL.warning(message))


@lru_cache(maxsize=8192)
def _matching(op: Operator, family: str, cells: tuple[str | None, ...]) -> tuple[Row, ...]:
    given = [(place, cell) for place, cell in enumerate(cells) if cell]
    return tuple(row for row in op.rows[family] if all(row.dtypes[n] == cell for n, cell in given))


def _no_row(op: Operator, call: Call, tensors: list[Tensor | None]) -> Iterator[Fault]:
    family, inputs = call.platform.family, len(op.signature.tied_inputs)
    fitting = _matching(op, family, tuple(tensor and tensor.cell for tensor in tensors[:inputs]))
    rows = fitting or [row for row in op.rows[family] if row.prebuilt]
    if not fitting:
        # While the inputs match no row, an output is blamed only for a dtype that no row gives it.
        for place, output in enumerate(tensors[inputs:], inputs):
            if output and any(row.dtypes[place] == output.cell for row in rows):
                tensors[place] = None
    return _row_faults(op.signature, call, rows, tensors)


def _row_faults(
    signature: Signature, call: Call, rows: Sequence[Row], tensors: Sequence[Tensor | None]
) -> Iterator[Fault]:
    """Blame the tensors that the nearest row disagrees with: one fault for each of their dtypes."""
    given = [(place, tensor.cell) for place, tensor in enumerate(tensors) if tensor]
    misfits = {row.dtypes: [row.dtypes[place] != cell for place, cell in given] for row in rows}
    ranked = sorted(misfits, key=lambda dtypes: (sum(misfits[dtypes]), misfits[dtypes]))
    equals = [dtypes for dtypes in ranked if misfits[dtypes] == misfits[ranked[0]]]
    blamed: dict[str, list[tuple[int, Tensor]]] = {}
    kept = []
    for place, tensor in enumerate(tensors):
        if tensor and ranked[0][place] != tensor.cell:
            blamed.setdefault(tensor.cell, []).append((place, tensor))
        elif tensor:
            kept.append(f"{tensor.name} {tensor.cell}")
    beside = f" beside {listed(kept, 'and')}" if kept else ""
    for cell, group in blamed.items():
        place, first = group[0]
        allowed = list(dict.fromkeys(dtypes[place] for dtypes in equals))
        names = listed((tensor.name for _, tensor in group), "and")
        message = (
            f"{_NO_KERNEL} for {call.op} on {call.platform.name} with {names} in {cell}{beside}; "
            f"{first.name} may be {listed(allowed)}"
        )
        if len(tensors) > 1:
            message += f". {_show_rows(signature, ranked, {place for place, _ in given})}"
        yield Fault(f"{first.pointer}/dtype", message, allowed, "no_kernel")


def _show_rows(signature: Signature, ranked: Sequence[tuple[str, ...]], given: set[int]) -> str:
    """Show the nearest rows, without the optional tensors that the request leaves out."""
    tied = [port for port in (*signature.inputs, *signature.outputs) if not port.dtypes]
    shown = [place for place, port in enumerate(tied) if port.required or place in given]
    distinct = [*dict.fromkeys(", ".join(dtypes[place] for place in shown) for dtypes in ranked)]
    names = ", ".join(tied[place].name for place in shown)
    return f"The nearest rows of ({names}): " + ", ".join(
        f"({d})" for d in distinct[:_NEAREST_ROWS]
    )
