"""What the commands share: options, the choice of backend, and how an answer or refusal is given.

Rich, httpx and the web stack are each imported where they are needed, as each slows the start.
"""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from http import HTTPStatus
from pathlib import Path
from typing import Any, NoReturn

import click

from app import jsontext
from app.cli import streams, views
from app.cli.backends import Backend, Local
from app.cli.streams import UnusableError
from app.media import BINARY, JSON
from app.operations import Reply
from app.problems import PROBLEMS, problem_document
from tiling_core import TilingError

Command = Callable[..., None]

input_file = click.File("rb")
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, writable=True, allow_dash=True, path_type=Path),
    default="-",
    help="Write the answer to this file, which a failure leaves as it was.",
)
decoded_option = click.option(
    "--decoded/--no-decoded", default=True, help="Include the struct's members by name."
)


def given(**values: Any) -> dict[str, Any]:
    """Keep the options that the user gave."""
    return {name: value for name, value in values.items() if value is not None}


def with_backend(command: Command) -> Command:
    """Add --url and --token, pass the backend first, and turn a refusal into an exit status."""

    @click.option("--url", envvar="ASCEND_TILING_URL", show_envvar=True, help="Ask this service.")
    @click.option("--token", envvar="ASCEND_TILING_TOKEN", show_envvar=True, help="Its token.")
    @wraps(command)
    def run(url: str | None, token: str | None, **arguments: Any) -> None:
        try:
            with _backend(url, token) as backend:
                command(backend, **arguments)
        except TilingError as error:
            wants_json = arguments.get("form") in (None, "json")
            is_piped = arguments["output"] == streams.STANDARD and not sys.stdout.isatty()
            _exit_refused(error, with_document=wants_json and is_piped)

    return run


def _exit_refused(error: TilingError, with_document: bool) -> NoReturn:
    problem = problem_document(error) if error.code in PROBLEMS else None
    if problem and _is_no_verdict(HTTPStatus(problem["status"])):
        cause = " ".join(views.printable(str(error)).split())
        raise UnusableError(f"the service gave no answer ({error.code}): {cause}")
    if problem and with_document:
        with streams.writing(streams.STANDARD) as write:
            write(jsontext.encode(problem) + b"\n")
    click.echo(views.printable(f"Refused ({error.code}):\n{error}"), err=True)
    sys.exit(streams.REFUSED)


def _is_no_verdict(status: HTTPStatus) -> bool:
    """Such a status says nothing of the request, which may well be tiled on another try."""
    return status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.REQUEST_TIMEOUT


@contextmanager
def _backend(url: str | None, token: str | None) -> Iterator[Backend]:
    if not url:
        yield Local()
        return
    from app.cli.remote import Remote

    try:
        remote = Remote(url, token)
    except ValueError as error:
        raise UnusableError(str(error)) from None
    with closing(remote):
        yield remote


def emit(reply: Reply, output: Path, view: views.View | None = None) -> None:
    """Write an answer as it came, or through the view for a person at a terminal."""
    at_terminal, body = streams.is_terminal(output), reply.body
    if at_terminal and reply.media_type == BINARY:
        raise click.UsageError("the raw bytes would garble this terminal; add -o tiling.bin")
    if at_terminal and reply.media_type == JSON and view:
        views.show(view(json.loads(body)))
        return
    if reply.media_type == JSON or (at_terminal and not body.endswith(b"\n")):
        body += b"\n"
    with streams.writing(output) as write:
        write(body)
    if codes := {name.lower(): value for name, value in reply.headers}.get("x-tiling-warnings"):
        click.echo(f"Warnings: {codes}. The json format has their messages.", err=True)
