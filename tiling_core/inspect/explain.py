"""Why a tiling is what it is, and what each core gets."""

from collections.abc import Sequence
from typing import Any

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Readback, Shares
from tiling_core.model.hazards import WORK_NOT_COVERED
from tiling_core.model.wording import counted
from tiling_core.request.pipeline import Tiling

# The fields of the answer to POST /explain/{op}.
Explanation = dict[str, Any]

_BAR_WIDTH = 32


def _read_back(tiling: Tiling) -> Readback:
    launch = tiling.launch
    key, fields = launch.key or (None, {})
    return Readback(launch.struct.decode(tiling.data), fields, launch.block_dim, key)


def shares_of(tiling: Tiling) -> Shares:
    """Read each core's work back from the bytes. A tiling that divides no work has none."""
    read = tiling.template.shares
    shares = read(tiling.figures.problem, _read_back(tiling)) if read else None
    return shares or Shares([], 0, "blocks" if tiling.template.cores == "cube" else "elements")


def cores_available(tiling: Tiling) -> int:
    platform = tiling.call.platform
    return platform.aic_cores if tiling.template.cores == "cube" else platform.aiv_cores


def balance_of(tiling: Tiling, shares: Shares) -> float | None:
    """Give the work over what the cores could do in the time that the busiest takes."""
    busiest = max(shares.each, default=0)
    return shares.total / (cores_available(tiling) * busiest) if busiest > 0 else None


def explain_tiling(tiling: Tiling) -> Explanation:
    template, (problem, plan, platform) = tiling.template, tiling.figures
    shares, available = shares_of(tiling), cores_available(tiling)
    cores = [{"core": core, "work": share} for core, share in enumerate(shares.each) if share > 0]
    warnings = [*tiling.call.warnings]
    covered = sum(core["work"] for core in cores)
    is_covered = covered == shares.total or (shares.overlap and covered > shares.total)
    if not is_covered and all(w["code"] != WORK_NOT_COVERED.code for w in warnings):
        message = (
            f"the cores' shares add up to {covered} {shares.unit}, but there are {shares.total}"
        )
        warnings.append(WORK_NOT_COVERED.warning(message))
    chosen = (
        f"{platform.name} has architecture {platform.arch} and "
        f"{counted(available, f'{template.cores} core')}. The template is {template.name}, which "
        f"applies {template.when}."
    )
    passed = (f"The template {name} declines, because {why}." for name, why in tiling.declined)
    return {
        "template": template.name,
        "declined": [{"template": name, "reason": why} for name, why in tiling.declined],
        "steps": [chosen, *passed, *template.steps(problem, plan)],
        "unit": shares.unit,
        "total_work": shares.total,
        "cores_available": available,
        "cores": cores,
        "balance": balance_of(tiling, shares),
        "warnings": warnings,
    }


def grid_of(tiling: Tiling) -> Grid | None:
    draw = tiling.template.grid
    return draw(tiling.figures.problem, _read_back(tiling)) if draw else None


def loads_of(explanation: Explanation) -> list[int]:
    """Give every available core's work, idle ones included."""
    loads = [0] * (available := explanation["cores_available"])
    for core in explanation["cores"]:
        # A launch of more blocks than there are cores takes them in turns.
        loads[core["core"] % available] += core["work"]
    return loads


def headline(explanation: Explanation) -> str:
    available, used = counted(explanation["cores_available"], "core"), len(explanation["cores"])
    if not used:
        return f"This tiling itself assigns no work to its {available}"
    return (
        f"{explanation['total_work']} {explanation['unit']} on {used} of {available}; "
        f"balance {explanation['balance']:.2f}"
    )


def as_text(op: str, explanation: Explanation, request: Sequence[str] = ()) -> str:
    """Show an explanation to a person, with one line for each run of equally loaded cores."""
    lines = [f"{op}: {headline(explanation)}", *(f"    {line}" for line in request), ""]
    lines += (f"{number:2}. {step}" for number, step in enumerate(explanation["steps"], 1))
    loads, first = loads_of(explanation), 0
    if largest := max(loads):
        lines += ["", f"{'cores':>11}  {explanation['unit']} on each"]
        for core, load in enumerate(loads):
            if loads[core + 1 : core + 2] != [load]:
                label = f"{first}-{core}" if core > first else str(core)
                bar = "#" * -(-load * _BAR_WIDTH // largest)
                lines.append(f"{label:>11}  {bar:{_BAR_WIDTH}}  {load or 'idle'}")
                first = core + 1
    if explanation["warnings"]:
        lines += ["", *(f"Warning ({w['code']}): {w['message']}" for w in explanation["warnings"])]
    return "\n".join(lines) + "\n"
