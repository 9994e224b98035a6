"""The serve command."""

from typing import Any

import click
from pydantic import ValidationError

from app import ENV_PREFIX
from app.cli.common import given
from app.cli.streams import UnusableError
from app.settings import Settings


@click.command()
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="The port.  [default: 8000]")
@click.option("--workers", type=click.IntRange(1), help="Worker processes.  [default: 1]")
def serve(**overrides: Any) -> None:
    """Run the service. Its other settings are ASCEND_TILING_* variables."""
    from app.web import server

    server.serve(_load_settings(given(**overrides)))


def _load_settings(overrides: dict[str, Any]) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        faults = (f"{ENV_PREFIX}{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise UnusableError("; ".join(faults)) from None
