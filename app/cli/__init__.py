"""The `ascend-tiling` command. Each subcommand is a module, loaded only when it is used."""

from importlib import import_module
from typing import Any

import click

from app.cli import streams

_COMMANDS = (
    "batch",
    "decode",
    "diagnose",
    "explain",
    "ops",
    "platforms",
    "profile",
    "serve",
    "sweep",
    "tile",
)


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"app.cli.{cmd_name}"), cmd_name)
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in _COMMANDS:
            # Click suggests a name from the commands that are loaded.
            self.commands = {name: self.get_command(ctx, name) or self for name in _COMMANDS}
        return super().resolve_command(ctx, args)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        with streams.standard_streams():
            return super().main(*args, **kwargs)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with streams.failures_as_statuses():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with streams.failures_as_statuses():
            return super().invoke(ctx)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ascend-tiling")
def main() -> None:
    """Tilings for Ascend NPU kernels, byte for byte as CANN 9.1.0 computes them.

    Answers are readable on a terminal and plain JSON in a pipe, and a file named - is standard
    input. The exit status is 0, 1 for a refused request, or 2 for wrong usage or for a service,
    file or stream that cannot be used.
    """
