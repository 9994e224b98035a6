"""Gathering a log's statements into launches, in one pass and with little to look back on."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from tiling_core.inspect.dumps import DATA_POINTER
from tiling_core.inspect.logs.entries import Speaker, entries_of
from tiling_core.inspect.logs.launch import LoggedLaunch, Source
from tiling_core.inspect.logs.statements import statements_in
from tiling_core.model.catalog import fold_name
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.pacing import checkpoint
from tiling_core.model.wording import listed, quote

MAX_FAULTS = 100_000
# The device, the runtime and the dump each give an account of a fault.
_MAX_ACCOUNTS = 3 * MAX_FAULTS
# How many of a process's faults may be printed at the same time.
_OVERLAPPING = 16
_SHOWN = 5


def launches_in(log: str, pointer: str) -> list[LoggedLaunch]:
    """List the faulting launches in order. `pointer` is the log's place in the request."""
    accounts = []
    for account in _accounts(log):
        accounts.append(account)
        if len(accounts) > _MAX_ACCOUNTS:
            raise _too_many(pointer)
    accounts.sort(key=lambda account: account.line)
    launches = _without_echoes([launch for launch in _joined(accounts) if _is_fault(launch)])
    if len(launches) > MAX_FAULTS:
        raise _too_many(pointer)
    return sorted(launches, key=lambda launch: launch.line)


def only_launch(log: str, op: str | None) -> LoggedLaunch | None:
    """Give the one launch in a text, or the one of `op`. It may be told twice, or in parts."""
    launches = launches_in(log, DATA_POINTER)
    others = [name for each in launches if op and (name := _other_kernel(each, op))]
    if others:
        launches = [each for each in launches if each.named and not _other_kernel(each, op or "")]
        if not launches:
            names = listed([*dict.fromkeys(others)][:_SHOWN], "and")
            message = f"the log's fault is in {names}, not in {op}; diagnose reads it as what it is"
            raise refuse(DATA_POINTER, message)
    if not launches:
        return None
    first, *rest = launches
    for launch in rest:
        if first.contradicts(launch) or _are_strangers(first, launch):
            message = (
                f"the text holds different dumps, at lines {first.line} and {launch.line}; paste "
                "that of one launch, or give the whole log to diagnose"
            )
            raise refuse(DATA_POINTER, message)
        first.absorb(launch)
    return first


def _too_many(pointer: str) -> TilingError:
    return refuse(pointer, f"the log has more than {MAX_FAULTS} faults; give a part of it")


def _other_kernel(launch: LoggedLaunch, op: str) -> str | None:
    kernel = launch.named
    if kernel and kernel.mangled:
        return f"the function {quote(kernel.name)}"
    if kernel and kernel.op and fold_name(kernel.op) != fold_name(op):
        return f"{kernel.op} (kernel {quote(kernel.name)})"
    return None


def _are_strangers(first: LoggedLaunch, second: LoggedLaunch) -> bool:
    """One process's kernel says nothing of another's nameless arguments."""
    processes = {first.speaker.process, second.speaker.process} - {""}
    return len(processes) > 1 and bool(first.named) != bool(second.named)


def _is_fault(launch: LoggedLaunch) -> bool:
    return bool(launch.named) or launch.has_data or "device" in launch.sources


def _accounts(log: str) -> Iterator[LoggedLaunch]:
    """Give what each source says of each launch. An account grows after it has been given."""
    current: defaultdict[Speaker, dict[Source, LoggedLaunch]] = defaultdict(dict)
    for entry in entries_of(log):
        for told, is_last in statements_in(entry):
            (source,), accounts = told.sources, current[told.speaker]
            account = accounts.get(source)
            if account and _continues(account, told):
                is_last = is_last or bool(told.kernel and account.rows)
                account.absorb(told)
            else:
                yield told
                if source == "device":
                    accounts.clear()
                accounts[source] = told
            if source != "device":
                accounts.pop("device", None)
            if is_last:
                del accounts[source]


def _continues(account: LoggedLaunch, told: LoggedLaunch) -> bool:
    if "device" in told.sources:
        # Each core that fails reports for itself.
        return told.args_address == account.args_address
    return not account.repeats(told)


def _joined(accounts: Sequence[LoggedLaunch]) -> list[LoggedLaunch]:
    """Join the sources' accounts of a launch, which threads of one process may have printed."""
    launches = []
    recent: defaultdict[str, deque[LoggedLaunch]] = defaultdict(lambda: deque(maxlen=_OVERLAPPING))
    for account in accounts:
        checkpoint()
        if launch := _launch_told_of(account, recent[account.speaker.process]):
            launch.absorb(account)
        else:
            launches.append(account)
            recent[account.speaker.process].appendleft(account)
    return launches


def _launch_told_of(account: LoggedLaunch, recent: Sequence[LoggedLaunch]) -> LoggedLaunch | None:
    """Only a thread's latest launch can still be told of, and the account's own thread is first."""
    if "device" in account.sources:
        return None
    latest: dict[Speaker, LoggedLaunch] = {}
    for launch in recent:
        latest.setdefault(launch.speaker, launch)
    for launch in sorted(latest.values(), key=lambda each: each.speaker != account.speaker):
        if not launch.sources & account.sources and not launch.contradicts(account):
            return launch
    return None


def _without_echoes(launches: Sequence[LoggedLaunch]) -> list[LoggedLaunch]:
    """Drop the console's repetitions of a kernel's name, which have the ids of the same task."""

    def identity(launch: LoggedLaunch) -> object:
        return launch.speaker.process, launch.task, launch.kernel

    kept = [launch for launch in launches if launch.has_data or not launch.task]
    seen = {identity(launch) for launch in kept}
    for launch in launches:
        if identity(launch) not in seen:
            seen.add(identity(launch))
            kept.append(launch)
    return kept
