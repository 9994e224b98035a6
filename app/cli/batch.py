"""The batch command."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import click

from app.batch import LineSplitter
from app.cli import common, streams
from app.cli.backends import NO_LIMIT, Backend
from tiling_core.model.wording import counted

_PIECE_BYTES = 1 << 16


@click.command()
@click.argument("file", type=common.input_file)
@common.decoded_option
@common.output_option
@common.with_backend
def batch(backend: Backend, file: BinaryIO, decoded: bool, output: Path) -> None:
    """Tile each line of FILE, {"id"?, "op", "request"}, and write one answer for each.

    Exits with 1 if any line was refused, after answering them all.
    """
    from rich.console import Console
    from rich.progress import Progress

    status = os.fstat(file.fileno())
    if output.is_file() and os.path.samestat(status, output.stat()):
        raise click.UsageError("the output is the input file, which it would overwrite")
    outcomes = Counter[str | None]()
    # The bar would be torn by answers that go to the same terminal.
    hidden = not sys.stderr.isatty() or streams.is_terminal(output)
    progress = Progress(console=Console(stderr=True), disable=hidden, redirect_stdout=False)
    with progress, streams.writing(output) as write:
        task = progress.add_task("Tiling", total=status.st_size or None)
        lines = _lines(file, lambda size: progress.advance(task, size))
        for answer, code in backend.batch(lines, decoded):
            write(answer)
            outcomes[code] += 1
    tiled = outcomes.pop(None, 0)
    if outcomes or not tiled or sys.stderr.isatty():
        refused = "".join(f", {count} refused as {code}" for code, count in outcomes.most_common())
        click.echo(f"{counted(tiled, 'line')} tiled{refused}.", err=True)
    if "internal_error" in outcomes:
        # A defect is no verdict on the line.
        sys.exit(streams.UNUSABLE)
    sys.exit(streams.REFUSED if outcomes else 0)


def _lines(file: BinaryIO, advance: Callable[[int], None]) -> Iterator[bytes]:
    splitter = LineSplitter(NO_LIMIT)
    while piece := streams.read(file, _PIECE_BYTES):
        yield from splitter.feed(piece)
        advance(len(piece))
    yield from splitter.feed(b"", final=True)
