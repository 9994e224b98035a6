"""The platforms command."""

from pathlib import Path
from typing import Any

import click

from app.cli import common, views
from app.cli.backends import Backend, Expected, Question
from app.operations import Reply, json_reply
from tiling_core.inspect.describe import describe_platform, list_platforms


@click.command()
@click.argument("name", required=False)
@click.option("--family", help="Keep the parts of this family.")
@click.option("--arch", type=int, help="Keep the parts of this architecture.")
@click.option("--op", help="Keep the parts that this operator runs on.")
@common.output_option
@common.with_backend
def platforms(backend: Backend, name: str | None, output: Path, **options: Any) -> None:
    """List the parts, or describe the one called NAME."""
    filters = common.given(**options)
    if name and filters:
        raise click.UsageError("give either a NAME or filters")

    def locally() -> Reply:
        return json_reply(describe_platform(name) if name else list_platforms(**filters))

    expected = Expected(fields=("name", "family") if name else ("platforms",))
    question = Question("platforms", locally, expected, name or None, filters)
    common.emit(backend.ask(question), output, _view)


def _view(answer: views.Answer) -> views.Blocks:
    if "platforms" in answer:
        columns = ("name", "family", "arch", "aic_cores", "aiv_cores", "ub_bytes")
        yield views.records("", answer["platforms"], *columns)
    else:
        yield views.Table("", answer.items())
