"""Why a tiling is what it is, and what each core gets."""

from typing import Any

from tiling_core.declare.operator import Grid, Readback
from tiling_core.model.hazards import WORK_NOT_COVERED
from tiling_core.model.wording import counted
from tiling_core.request.pipeline import Tiling

# The fields of the answer to POST /explain/{op}.
Explanation = dict[str, Any]

_BAR_WIDTH = 32


def _read_back(tiling: Tiling) -> Readback:
    launch = tiling.launch
    fields = launch.key[1] if launch.key else {}
    return Readback(launch.struct.decode(tiling.data), fields, launch.block_dim)


def explain_tiling(tiling: Tiling) -> Explanation:
    template, problem, platform = tiling.template, tiling.problem, tiling.call.platform
    work, shares = template.work(problem), template.shares(problem, _read_back(tiling))
    available = platform.aic_cores if work.cores == "cube" else platform.aiv_cores
    cores = [{"core": core, "work": share} for core, share in enumerate(shares) if share > 0]
    warnings = [*tiling.call.warnings]
    covered = sum(core["work"] for core in cores)
    if covered != work.total and all(w["code"] != WORK_NOT_COVERED.code for w in warnings):
        message = f"the cores' shares add up to {covered} {work.unit}, but there are {work.total}"
        warnings.append(WORK_NOT_COVERED.warning(message))
    chosen = (
        f"{platform.name} has architecture {platform.arch} and "
        f"{counted(available, f'{work.cores} core')}. The template is {template.name}, which "
        f"applies {template.when}."
    )
    return {
        "template": template.name,
        "steps": [chosen, *template.steps(problem, tiling.plan)],
        "unit": work.unit,
        "total_work": work.total,
        "cores_available": available,
        "cores": cores,
        "balance": work.total / (available * max(shares)) if cores else None,
        "warnings": warnings,
    }


def grid_of(tiling: Tiling) -> Grid | None:
    draw = tiling.template.grid
    return draw(tiling.problem, _read_back(tiling)) if draw else None


def loads_of(explanation: Explanation) -> list[int]:
    """Give every available core's work, idle ones included."""
    loads = [0] * explanation["cores_available"]
    for core in explanation["cores"]:
        loads[core["core"]] = core["work"]
    return loads


def headline(explanation: Explanation) -> str:
    available, used = counted(explanation["cores_available"], "core"), len(explanation["cores"])
    if not used:
        return f"This tiling itself assigns no work to its {available}"
    return (
        f"{explanation['total_work']} {explanation['unit']} on {used} of {available}; "
        f"balance {explanation['balance']:.2f}"
    )


def as_text(op: str, explanation: Explanation) -> str:
    """Show an explanation to a person, with one line for each run of equally loaded cores."""
    lines = [f"{op}: {headline(explanation)}", ""]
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
