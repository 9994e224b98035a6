"""The sweep command."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import click

from app import jsontext
from app.cli import common, streams
from app.cli.backends import Backend, Expected, Local, Question
from app.media import CSV, SVG, TEXT
from app.operations import Reply
from app.sweeps import csv_stream, sweep_reply
from tiling_core.flows.sweep.plan import Sweep, read_sweep

_EXPECTED = {
    "json": Expected(fields=("results",)),
    "text": Expected(TEXT, opening=rb".*\n  platform +key "),
    "csv": Expected(CSV, opening=rb"id,op,platform,"),
    "svg": Expected(SVG, opening=rb"<svg "),
}
_INTEGER = r"-?[0-9]{1,19}"
_SPAN = re.compile(rf"({_INTEGER})\.\.({_INTEGER})(?::({_INTEGER}))?")
_LIST = re.compile(rf"{_INTEGER}(,{_INTEGER})*")


def _read_variables(_context: object, _option: object, given: tuple[str, ...]) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for text in given:
        name, _, values = text.replace(" ", "").partition("=")
        if span := _SPAN.fullmatch(values):
            variables[name] = {"from": int(span[1]), "to": int(span[2]), "step": int(span[3] or 1)}
        elif _LIST.fullmatch(values):
            variables[name] = [*map(int, values.split(","))]
        else:
            raise click.BadParameter(f"{text!r} must read T=1..4096, T=16..4096:16 or B=1,8")
    return variables


@click.command()
@click.argument("file", type=common.input_file)
@click.option(
    "--var",
    "variables",
    multiple=True,
    callback=_read_variables,
    metavar="T=1..4096",
    help="Replace a variable: a range, a range with a step (16..4096:16), or a list (1,8).",
)
@click.option("--platform", "platforms", multiple=True, help="Replace the file's platforms.")
@click.option("--format", "form", type=click.Choice([*_EXPECTED]))
@common.output_option
@common.with_backend
def sweep(
    backend: Backend,
    file: BinaryIO,
    variables: dict[str, Any],
    platforms: tuple[str, ...],
    form: str | None,
    output: Path,
) -> None:
    """Tile every point of the sweep in FILE, and say which keys and workspaces they reach."""
    form = form or ("text" if streams.is_terminal(output) else "json")
    body = _with_flags(jsontext.parse(streams.read(file)), variables, platforms)
    if form == "csv" and isinstance(backend, Local):
        # The bar would be torn by rows that go to the same terminal.
        with _with_bar(read_sweep(body), hidden=streams.is_terminal(output)) as plan:
            pieces = csv_stream(plan)
            with streams.writing(output) as write:
                for piece in pieces:
                    write(piece)
        return

    def locally() -> Reply:
        with _with_bar(read_sweep(body)) as plan:
            return sweep_reply(plan, form)

    sent = json.dumps(body).encode()
    question = Question("sweep", locally, _EXPECTED[form], None, {"format": form}, sent, long=True)
    common.emit(backend.ask(question), output)


def _with_flags(body: Any, variables: dict[str, Any], platforms: tuple[str, ...]) -> Any:
    """What is not even of the right form is left for the sweep's own check to word."""
    if not isinstance(body, dict) or not isinstance(own := body.get("vars") or {}, dict):
        return body
    if own and (unknown := variables.keys() - own.keys()):
        raise click.UsageError(f"--var names {min(unknown)!r}, but the file has {[*own]}")
    return body | {"vars": own | variables} | ({"platforms": [*platforms]} if platforms else {})


@contextmanager
def _with_bar(plan: Sweep, hidden: bool = False) -> Iterator[Sweep]:
    if hidden or not sys.stderr.isatty():
        yield plan
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Sweeping", total=plan.size)
        yield plan._replace(progress=lambda points: bar.advance(task, points))
