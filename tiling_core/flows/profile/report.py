"""A recording's launches, each with its tiling or the reason why it has none."""

from collections.abc import Iterable, Sequence
from typing import Any

from tiling_core.declare.operator import Operator
from tiling_core.flows.profile.deduce import Finding, deduce
from tiling_core.flows.profile.parts import ask_for_platform
from tiling_core.flows.profile.reader import Group, read_recording
from tiling_core.inspect.explain import balance_of, shares_of
from tiling_core.model.catalog import CANN_VERSION, cann_operator, fold_name
from tiling_core.model.errors import TilingError
from tiling_core.model.hazards import Hazard, WarningItem
from tiling_core.model.long_answers import gather
from tiling_core.model.pacing import checkpoint
from tiling_core.model.platforms import Platform, find_platform
from tiling_core.model.wording import listed, quote
from tiling_core.request.pipeline import Tiling
from tiling_core.request.registry import find_operator, operator_files
from tiling_core.request.rows import family_fault

# The answer to POST /profile, and one of its groups.
Report = dict[str, Any]
Entry = dict[str, Any]

BLOCK_DIM_DIFFERS = Hazard(
    "block_dim_differs", "A profile's launch ran with another block dim than its tiling here has."
)

_TIME_DIGITS, _BALANCE_DIGITS = 3, 6


def report_on(lines: Iterable[str], platform: str | None) -> Report:
    part = find_platform(platform) if platform else None
    recording = read_recording(lines)
    if part is None:
        raise ask_for_platform(recording)
    groups = sorted(recording.groups, key=lambda group: -group.time_us)
    entries = gather((_entry(each, part) for each in groups), "groups", "", "give fewer rows")
    tiled = [entry for entry in entries if entry["status"] == "tiled"]
    return {
        "platform": part.name,
        "rows": recording.rows,
        "launches": total(entries, "count"),
        "time_us": total(entries, "time_us"),
        "tiled_launches": total(tiled, "count"),
        "tiled_time_us": total(tiled, "time_us"),
        "groups": entries,
    }


def total(entries: Iterable[Entry], field: str) -> Any:
    return round(sum(entry[field] or 0 for entry in entries), _TIME_DIGITS)


def _entry(group: Group, part: Platform) -> Entry:
    checkpoint()
    op = _covered(group.op, part)
    finding = Finding("not_covered", op) if isinstance(op, str) else deduce(op, part.name, group)
    entry: Entry = {
        "op": group.op,
        "input_shapes": group.inputs.shapes,
        "count": group.launches,
        "time_us": round(group.time_us, _TIME_DIGITS),
        "recorded_block_dim": group.block_dim,
        "status": finding.status,
    }
    if finding.request:
        entry.update(request=finding.request, assumed=finding.assumed)
    if not finding.tiling:
        return entry | {"reason": finding.reason}
    return entry | _figures(finding.tiling, group, finding.assumed)


def _covered(name: str, part: Platform) -> Operator | str:
    """Give the operator, or why it is not covered on this part."""
    if fold_name(name) not in operator_files() and not cann_operator(name):
        # A profiler makes no typing mistakes, so similar names would only mislead.
        return f"{quote(name)} is not in CANN's open source: a closed or a custom kernel"
    try:
        op = find_operator(name)
    except TilingError as error:
        return str(error)
    return op if part.family in op.tiler_by_family else family_fault(op, part).message


def _figures(tiling: Tiling, group: Group, assumed: Sequence[str]) -> Entry:
    launch, balance = tiling.launch, balance_of(tiling, shares_of(tiling))
    idle = None if balance is None else group.time_us * max(1 - balance, 0.0)
    warnings = [*tiling.call.warnings]
    if None not in (group.block_dim, launch.block_dim) and group.block_dim != launch.block_dim:
        warnings.append(_block_dim_differs(tiling, group, assumed))
    return {
        "tiling_key": launch.key and launch.key[0],
        "block_dim": launch.block_dim,
        "balance": balance and round(balance, _BALANCE_DIGITS),
        "idle_time_us": idle and round(idle, _TIME_DIGITS),
        "warnings": warnings,
    }


def _block_dim_differs(tiling: Tiling, group: Group, assumed: Sequence[str]) -> WarningItem:
    causes = [
        f"another part than {tiling.call.platform.name}",
        f"another release than CANN {CANN_VERSION}",
        *(["a wrong assumption"] if assumed else []),
    ]
    return BLOCK_DIM_DIFFERS.warning(
        f"the launch ran with block dim {group.block_dim}, but this tiling has "
        f"{tiling.launch.block_dim}; the likely cause is {listed(causes)}"
    )
