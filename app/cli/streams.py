"""Files and standard streams that fail, and the exit statuses that say so."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

import click

REFUSED = 1
UNUSABLE = 2
# As a shell reports a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED = 130
_READER_LEFT = 141
_STDOUT_DESCRIPTOR = 1

STANDARD = Path("-")


class UnusableError(click.ClickException):
    """A setting, file or service that the command was pointed at cannot be used."""

    exit_code = UNUSABLE


@contextmanager
def standard_streams() -> Iterator[None]:
    """Keep a standard stream that is closed or full from spoiling the exit status."""
    # Opened the wrong way round, a stand-in for a closed stream fails only if it is used.
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_WRONLY), "r")
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    try:
        yield
    except OSError:
        # Not even the message could be written.
        sys.exit(UNUSABLE)
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:
                # Python flushes again as it ends, and exits with 120 if that fails.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def failures_as_statuses() -> Iterator[None]:
    """Act before Click does, which gives these the status of a refusal."""
    try:
        yield
    except BrokenPipeError:
        sys.exit(_READER_LEFT)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except OSError as error:
        raise UnusableError(error.strerror or str(error)) from None
    except MemoryError:
        raise UnusableError("out of memory; the input is too large for this machine") from None


@contextmanager
def _trying_to(action: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UnusableError(f"cannot {action}: {error.strerror or error}") from None


def read(file: BinaryIO, size: int = -1) -> bytes:
    name = "standard input" if file is sys.stdin.buffer else file.name
    with _trying_to(f"read {name}"):
        return file.read(size)


def is_terminal(output: Path) -> bool:
    return output == STANDARD and sys.stdout.isatty()


@contextmanager
def writing(output: Path) -> Iterator[Callable[[bytes], None]]:
    """Give a function that writes to `output`. A file is replaced only if the block succeeds."""
    action = f"write {'standard output' if output == STANDARD else output}"

    def write(data: bytes) -> None:
        with _trying_to(action):
            # Where Python is unbuffered, a stream may take only a part.
            while data:
                data = data[stream.write(data) :]

    with ExitStack() as stack:
        with _trying_to(action):
            stream = stack.enter_context(_opened(output))
        yield write
        with _trying_to(action):
            stream.flush()
            stack.close()


def _opened(output: Path) -> AbstractContextManager[BinaryIO]:
    if output == STANDARD:
        return nullcontext(sys.stdout.buffer)
    if not output.exists():
        return _replacing(output.resolve(), None)
    status = output.stat()
    if not stat.S_ISREG(status.st_mode):
        return _closed_quietly(output.open("wb"))
    if os.path.samestat(status, os.fstat(_STDOUT_DESCRIPTOR)):
        # It is /dev/stdout, which the shell may have opened for appending.
        return nullcontext(sys.stdout.buffer)
    return _replacing(output.resolve(), stat.S_IMODE(status.st_mode))


@contextmanager
def _closed_quietly(stream: BinaryIO) -> Iterator[BinaryIO]:
    """A stream that has failed fails again as it closes, which would hide the first error."""
    try:
        yield stream
    finally:
        with suppress(OSError):
            stream.close()


@contextmanager
def _replacing(target: Path, mode: int | None) -> Iterator[BinaryIO]:
    draft = target.with_name(f".ascend-tiling-{os.urandom(6).hex()}")
    try:
        with _closed_quietly(draft.open("xb")) as stream:
            if mode is not None:
                draft.chmod(mode)
            yield stream
            stream.close()
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
