"""The ops command."""

import json
from pathlib import Path

import click

from app.cli import common, views
from app.cli.backends import Backend, Expected, Question
from app.operations import json_reply
from tiling_core.inspect.describe import describe_operator, list_operators

_TABLES = (
    ("Attributes", "attrs", ("name", "type", "default", "meaning")),
    ("Key fields", "key_fields", ("name", "first_bit", "bits", "meaning")),
    ("Keys", "keys", ("key", "meaning")),
)


@click.command()
@click.argument("op", required=False)
@common.output_option
@common.with_backend
def ops(backend: Backend, op: str | None, output: Path) -> None:
    """List the operators, or describe OP."""
    if op:
        expected = Expected(fields=("name", "inputs", "structs"))
        question = Question("ops", lambda: json_reply(describe_operator(op)), expected, op)
    else:
        question = Question("ops", lambda: json_reply(list_operators()), Expected(fields=("ops",)))
    common.emit(backend.ask(question), output, view_of_one if op else _view_of_all)


def _view_of_all(answer: views.Answer) -> views.Blocks:
    yield views.records("", answer["ops"], "name", "summary", "families")


def view_of_one(answer: views.Answer) -> views.Blocks:
    yield views.Line(f"{answer['name']}: {answer['summary']}", "bold")
    coverage = {
        "families": answer["families"],
        "closed in CANN": answer.get("closed_families"),
        "not built": answer.get("unbuilt_families"),
    }
    yield views.Table("", [(label, families) for label, families in coverage.items() if families])
    for side in ("inputs", "outputs"):
        ports = [_marked(port) for port in answer[side]]
        yield views.records(side.title(), ports, "name", "required", "meaning", "dtypes")
    for title, field, columns in _TABLES:
        if answer[field]:
            yield views.records(title, answer[field], *columns)
    for struct in answer["structs"]:
        title = f"{struct['name']}, {struct['size']} bytes"
        if struct.get("families", answer["families"]) != answer["families"]:
            title += f", on {', '.join(struct['families'])}"
        yield views.records(title, struct["members"], "name", "offset", "type", "meaning")
    yield views.Line(f"Example\n{json.dumps(answer['examples'][0])}")


def _marked(port: views.Answer) -> views.Answer:
    return port | {"name": f"{port['name']} (list)"} if port.get("list") else port
