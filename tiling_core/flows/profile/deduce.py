"""From a recorded launch to a request: what the shapes settle, and what has to be assumed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, Literal, NamedTuple

from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import Assumed
from tiling_core.declare.signature import Port
from tiling_core.flows.profile.reader import NOT_REPORTED, Group
from tiling_core.flows.profile.slots import Placement, Slots, placements, read_slots
from tiling_core.flows.profile.trials import MOST_TRIALS, Fit, Launch, Trial, plain
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.wording import counted, listed, quote
from tiling_core.request.pipeline import Tiling, run

Status = Literal["tiled", "not_covered", "needs_more", "refused"]

_OUTSIDE = ("not_covered", "no_kernel")
# Each trial reads all the tensors, so a launch with long lists gets fewer trials.
_MOST_TENSORS_TRIED = 32768


class Finding(NamedTuple):
    """A launch has a `tiling` or a `reason`."""

    status: Status
    reason: str = ""
    request: dict[str, Any] | None = None
    assumed: Sequence[str] = ()
    tiling: Tiling | None = None


def deduce(op: Operator, platform: str, group: Group) -> Finding:
    try:
        inputs, outputs = read_slots(group.inputs, group.outputs)
        if not inputs and op.signature.required_inputs:
            return Finding("needs_more", "the profiler reported no tensors for this launch")
        launch = _launch(op, platform, inputs, outputs)
    except TilingError as error:
        return Finding(_status_of(error), f"line {group.line}: {error}")
    most = min(MOST_TRIALS, _MOST_TENSORS_TRIED // max(len(inputs) + len(outputs), 1))
    trials = [*islice(launch.trials(), most)]
    nearest = min(trials, key=_distance)
    if not _best(op, trials) and not _is_outside(nearest):
        trials = [*islice(chain.from_iterable(map(launch.variations, trials)), most)]
    if not (best := _best(op, trials)):
        return _failure(op, nearest)
    chosen, tiling = next((each for each in best if _runs_as(each[1], group)), best[0])
    # What is not covered may have been the real launch, too.
    rivals = [trial for trial, _ in best] + [*filter(_is_outside, trials)]
    assumed = [
        *_of_tensors(launch, chosen, rivals, group),
        *_of_values(op, chosen, rivals, is_exhaustive=len(trials) < most),
        *_of_switches(tiling, chosen),
    ]
    return Finding("tiled", request=chosen.request, assumed=assumed, tiling=tiling)


def _launch(op: Operator, platform: str, inputs: Slots, outputs: Slots) -> Launch:
    ports = op.signature.inputs
    if not (placed := [*placements(ports, inputs)]):
        names = listed((port.name for port in ports), "and")
        message = (
            f"the file has {counted(len(inputs), 'input')}, but {op.name} takes {names}, and they "
            "cannot be matched; another release may declare it otherwise"
        )
        raise refuse("", message)
    return Launch(op, platform, placed, _place_outputs(op.signature.outputs, outputs))


def _place_outputs(ports: Sequence[Port], slots: Slots) -> Placement:
    """An output that a mode does not write may be missing, and the first still tells much."""
    lenient = [*ports[:1], *(replace(port, required=False) for port in ports[1:])]
    return next(chain(placements(ports, slots), placements(lenient, slots)), Placement({}, []))


def _best(op: Operator, trials: Sequence[Trial]) -> list[tuple[Trial, Tiling]]:
    """Other outputs than the inferred ones only earn a warning, if nothing unknown shapes them."""
    fit = min((trial.fit for trial in trials), default=Fit.REFUSED)
    if fit == Fit.OTHER_SHAPES and _shaping_names(op):
        return []
    fitting = (trial for trial in trials if trial.fit == fit)
    return [(trial, trial.outcome) for trial in fitting if isinstance(trial.outcome, Tiling)]


def _shaping_names(op: Operator) -> list[str]:
    attrs = [attr.name for attr in op.signature.attrs if attr.type != "float"]
    return attrs + [port.name for port in op.signature.inputs if port.reads_value]


def _runs_as(tiling: Tiling, group: Group) -> bool:
    return tiling.launch.block_dim == group.block_dim


def _is_outside(trial: Trial) -> bool:
    """Where it is an output's shape that is not covered, the candidate just infers another."""
    error = trial.outcome
    if isinstance(error, Tiling) or error.code != "not_covered":
        return False
    return not re.fullmatch("/outputs/.*/shape", error.errors[0]["pointer"])


def _blames_an_unknown(op: Operator, trial: Trial, error: TilingError) -> bool:
    """A rule on shapes may hang on an attribute, which its message then names."""
    proposed = {name for name, value in trial.candidate.items() if not isinstance(value, Assumed)}
    unknown = op.signature.attrs_by_name.keys() - proposed
    for item in error.errors:
        _, side, name, member, *_ = f"{item['pointer']}///".split("/")
        if (side == "attrs" or member == "value") and name not in proposed:
            return True
        if error.code not in _OUTSIDE and unknown & {*re.findall(r"\w+", item["message"])}:
            return True
    return False


def _distance(trial: Trial) -> int:
    """Rank failures by how far they got: a wrong placement fails on its dtypes, at the start."""
    if _is_outside(trial):
        return 0
    if isinstance(trial.outcome, Tiling):
        return 1
    return 3 if trial.outcome.code == "no_kernel" else 2


def _failure(op: Operator, trial: Trial) -> Finding:
    error, assumed = trial.outcome, [*trial.placement.assumptions()]
    assumed += (_unrecorded(name, plain(value)) for name, value in trial.candidate.items())
    assumed += _of_defaults(op, trial)
    if isinstance(error, Tiling):
        reason = f"no value tried for {listed(_shaping_names(op))} gives the recorded outputs"
        return Finding("needs_more", reason, trial.request, assumed)
    reason = "; ".join(dict.fromkeys(item["message"] for item in error.errors))
    status = "needs_more" if _blames_an_unknown(op, trial, error) else _status_of(error)
    return Finding(status, reason, trial.request, assumed)


def _status_of(error: TilingError) -> Status:
    return "not_covered" if error.code in _OUTSIDE else "refused"


def _unrecorded(name: str, value: object) -> str:
    return f"{name} is not recorded; {quote(value)} is used"


def _of_defaults(op: Operator, trial: Trial) -> Iterator[str]:
    attrs = (attr for attr in op.signature.attrs if attr.name not in trial.candidate)
    defaults = [(attr.name, attr.default) for attr in attrs if attr.default is not None]
    if len(defaults) == 1:
        yield _unrecorded(*defaults[0])
    elif defaults:
        pairs = ", ".join(f"{name}={quote(value)}" for name, value in defaults)
        yield f"these are not recorded, so their defaults are used: {pairs}"


def _of_tensors(
    launch: Launch, chosen: Trial, rivals: Sequence[Trial], group: Group
) -> Iterator[str]:
    placement = chosen.placement
    if any(rival.placement.names != placement.names for rival in rivals):
        names = listed(placement.names, "and")
        yield f"the file does not say which inputs it shows; they are taken as {names}"
    yield from placement.assumptions()
    yield from launch.outputs.assumptions()
    if group.inputs.formats == NOT_REPORTED:
        yield _unrecorded("the inputs' format", "ND")
    if not launch.has_all_outputs:
        yield "the outputs are not all recorded; they are inferred"


def _of_values(
    op: Operator, chosen: Trial, rivals: Sequence[Trial], is_exhaustive: bool
) -> Iterator[str]:
    for name, value in chosen.candidate.items():
        if name not in op.signature.attrs_by_name and name not in chosen.placement.tensors:
            continue
        if isinstance(value, Assumed) or not is_exhaustive:
            yield _unrecorded(name, plain(value))
        elif others := [r for r in rivals if plain(r.candidate.get(name, value)) != value]:
            other = quote(plain(others[0].candidate[name]))
            yield f"{_unrecorded(name, value)}, though the shapes also allow {other}"
    yield from _of_defaults(op, chosen)
    for port in op.signature.inputs:
        if port.reads_value and port.name in chosen.placement.tensors.keys() - chosen.candidate:
            yield f"the content of {port.name} is not recorded; it is tiled as unknown to the host"


def _of_switches(tiling: Tiling, chosen: Trial) -> Iterator[str]:
    """Few tilers heed the switch, so it is listed only where it changes this launch."""
    try:
        other = run(tiling.op, chosen.request | {"deterministic": True})
    except TilingError:
        other = None
    if not other or (other.launch, other.data) != (tiling.launch, tiling.data):
        yield _unrecorded("deterministic", False)
