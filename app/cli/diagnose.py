"""The diagnose command."""

import json
from pathlib import Path
from typing import BinaryIO

import click

from app.cli import common, streams, views
from app.cli.backends import Backend, Expected, Question
from app.cli.decode import header_option, struct_option, text_of
from app.operations import Reply, json_reply
from tiling_core.inspect.diagnosis.report import SUSPECT, diagnose_log
from tiling_core.model.wording import counted

_EXPECTED = Expected(fields=("faults",))
# Of gzip, zip and xz.
_ARCHIVE_MARKS = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ")


@click.command()
@click.argument("log", type=common.input_file)
@click.option("--platform", help="The part that ran it.")
@header_option
@struct_option
@common.output_option
@common.with_backend
def diagnose(
    backend: Backend, log: BinaryIO, header: BinaryIO | None, output: Path, **fields: str | None
) -> None:
    """Find each fault in a log, name its members, and say what is suspect.

    LOG is a whole plog, or what the console showed.
    """
    content = streams.read(log)
    if content.startswith(_ARCHIVE_MARKS):
        # No fault would be found in it, which is an all-clear.
        raise click.UsageError("LOG is a compressed archive; unpack it first")
    body = common.given(
        log=text_of(content), header=header and text_of(streams.read(header)), **fields
    )

    def locally() -> Reply:
        return json_reply(diagnose_log(body))

    question = Question("diagnose", locally, _EXPECTED, body=json.dumps(body).encode(), long=True)
    common.emit(backend.ask(question), output, view)


def view(answer: views.Answer) -> views.Blocks:
    for fault in answer["faults"]:
        yield from _fault_view(fault)
    if answer["faults"]:
        yield views.Line(
            f"{counted(len(answer['faults']), 'fault')}. A log has no shapes, so a tiling with "
            "nothing suspect may still be wrong; decode --request compares it with the right one."
        )
    else:
        yield views.Line("No faulting launch is in this log. A fault's arguments are in the plog.")


def _fault_view(fault: views.Answer) -> views.Blocks:
    facts = [(name, fault[name]) for name in ("op", "tiling_key", "block_dim", "struct", "offset")]
    yield views.Table(f"Line {fault['line']}: {fault['kernel_name'] or 'no kernel named'}", facts)
    if fault["key_fields"]:
        yield views.Table("Key", fault["key_fields"].items())
    if fault["decoded"]:
        yield views.Table("Members", views.members(fault["decoded"]))
    for note in fault["notes"]:
        yield views.Line(note, "red" if note.startswith(SUSPECT) else "yellow")
