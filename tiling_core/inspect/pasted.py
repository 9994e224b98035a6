"""What was pasted to be decoded: data alone, or a fault's log with or without data."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tiling_core.inspect.dumps import DATA_POINTER, Reading, in_encoding, read_dump, read_marked
from tiling_core.inspect.logs.faults import only_launch
from tiling_core.inspect.logs.launch import LoggedLaunch, args_of, reading_of
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.wording import quote
from tiling_core.wire.structs import Struct


class Pasted(NamedTuple):
    """With a `launch`, the data is what the log says of it. Otherwise it is `given`."""

    given: str | Sequence[int] | None = None
    encoding: str | None = None
    launch: LoggedLaunch | None = None

    @property
    def has_data(self) -> bool:
        return self.launch.has_data if self.launch else self.given is not None

    def shows_no_data(self, expects_none: bool) -> bool:
        """Say whether the launch is seen to have no tiling data, which is not to lack a dump."""
        if not self.launch or not self.launch.rows:
            return self.given == ""
        if expects_none:
            return True
        args = args_of(self.launch)
        return not args.cut and args.start == len(args.data)

    def readings(self, structs: Sequence[Struct]) -> list[Reading]:
        launch, encoding = self.launch, self.encoding
        if not launch:
            return read_dump("" if self.given is None else self.given, encoding)
        if launch.rows and encoding == "args":
            return [args_of(launch)]
        chosen = launch.printed if encoding else None
        return [in_encoding(chosen or reading_of(launch, structs), encoding)]


def read_pasted(given: str | Sequence[int] | None, encoding: str | None, op: str | None) -> Pasted:
    """Refuse the log of another operator than `op`, and one of several launches."""
    if not isinstance(given, str) or not (launch := only_launch(given, op)):
        return Pasted(given, encoding)
    if launch.named and launch.named.static:
        raise refuse(DATA_POINTER, _static(launch.named.name))
    if not launch.rows or encoding not in (None, "args"):
        launch.printed = read_marked(given, encoding) or launch.printed
    elif not launch.printed:
        launch.printed = _printed_elsewhere(given, launch)
    return Pasted(None, encoding, launch)


def _printed_elsewhere(log: str, launch: LoggedLaunch) -> Reading | None:
    """The aclnn log prints every launch's data, so it is this one's only if the args have it."""
    with suppress(TilingError):
        printed = read_marked(log, None)
        if printed and printed.data in args_of(launch).data:
            return printed
    return None


def facts_of(launch: LoggedLaunch) -> dict[str, Any]:
    """Give the fields of an answer that the log itself settles."""
    facts = {
        "kernel_name": launch.named and launch.named.name,
        "tiling_key": launch.key,
        "block_dim": launch.block_dim,
    }
    return {name: fact for name, fact in facts.items() if fact is not None}


def notes_on_data(pasted: Pasted) -> list[str]:
    kernel = pasted.launch and pasted.launch.named
    if kernel and kernel.static:
        return [f"The {_static(kernel.name).removeprefix('the ')}."]
    if pasted.has_data:
        return []
    return [
        'There is no tiling data here. It is in the "args" lines of the plog, which is under '
        "~/ascend/log/debug/plog unless ASCEND_PROCESS_LOG_PATH says otherwise."
    ]


def _static(name: str) -> str:
    return f"the kernel {quote(name)} is compiled for one shape, so it has no key or tiling data"
