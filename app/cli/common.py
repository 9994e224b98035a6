"""What the commands share: settings, the choice of backend, output, and exit statuses.

Rich, httpx and the web stack are each imported where they are needed, as each slows the start.
"""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from app import jsontext
from app.cli.backends import Backend, Local
from app.operations import BINARY, JSON, Reply
from app.problems import PROBLEMS, problem_document
from app.settings import ENV_PREFIX, Settings
from tiling_core import TilingError

REFUSED = 1

Command = Callable[..., None]

input_file = click.File("rb")
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write the answer to this file.",
)
decoded_option = click.option(
    "--decoded/--no-decoded", default=True, help="Include the struct's members by name."
)


class UnusableError(click.ClickException):
    """A setting, file or service that the command was pointed at cannot be used."""

    exit_code = 2


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        faults = (f"{ENV_PREFIX}{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise UnusableError("; ".join(faults)) from None


def with_backend(command: Command) -> Command:
    """Add --url and --token, pass the backend first, and turn failures into exit statuses."""

    @click.option("--url", envvar=f"{ENV_PREFIX}URL", show_envvar=True, help="Ask this service.")
    @click.option("--token", envvar=f"{ENV_PREFIX}TOKEN", show_envvar=True, help="Its token.")
    @wraps(command)
    def run(url: str | None, token: str | None, **arguments: Any) -> None:
        try:
            with _backend(url, token) as backend:
                command(backend, **arguments)
        except BrokenPipeError:
            raise
        except ConnectionError as error:
            raise UnusableError(str(error)) from None
        except TilingError as error:
            wants_json = arguments.get("form") in (None, "json") and not arguments.get("output")
            if wants_json and error.code in PROBLEMS and not sys.stdout.isatty():
                click.echo(jsontext.encode(problem_document(error)))
            printable = "".join(c if c.isprintable() or c == "\n" else "?" for c in str(error))
            click.echo(f"Refused ({error.code}):\n{printable}", err=True)
            sys.exit(REFUSED)

    return run


@contextmanager
def _backend(url: str | None, token: str | None) -> Iterator[Backend]:
    if not url:
        yield Local(load_settings().max_request_bytes)
        return
    from app.cli.remote import Remote

    try:
        remote = Remote(url, token)
    except ValueError as error:
        raise UnusableError(str(error)) from None
    with closing(remote):
        yield remote


def is_terminal(output: Path | None) -> bool:
    return str(output or "-") == "-" and sys.stdout.isatty()


@contextmanager
def writing(output: Path | None) -> Iterator[Callable[[bytes], object]]:
    try:
        with click.open_file(output or "-", "wb") as stream:
            yield stream.write
    except ConnectionError:
        raise
    except OSError as error:
        raise UnusableError(f"cannot write {output or 'the answer'}: {error.strerror}") from None


def emit(reply: Reply, output: Path | None, view: str | None = None) -> None:
    """Write an answer as it came, or through the named view for a person at a terminal."""
    if is_terminal(output) and reply.media_type == BINARY:
        raise click.UsageError("the raw bytes would garble this terminal; add -o tiling.bin")
    if is_terminal(output) and reply.media_type == JSON and view:
        from app.cli import views

        views.show(view, json.loads(reply.body))
        return
    ends_line = reply.media_type == JSON or (is_terminal(output) and reply.body[-1:] != b"\n")
    with writing(output) as write:
        write(reply.body + b"\n" * ends_line)
    if codes := {name.lower(): value for name, value in reply.headers}.get("x-tiling-warnings"):
        click.echo(f"Warnings: {codes}. The json format has their messages.", err=True)
