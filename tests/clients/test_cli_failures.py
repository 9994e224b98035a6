"""The command's exit status and files, when something other than the request is at fault."""

import json
import os
import stat
import subprocess
from pathlib import Path

import pytest

from tests.clients.mock_server import Canned, mock_server
from tests.support import COMMAND, example

REQUEST = json.dumps(example("DiagFlat")).encode()
LINE = json.dumps({"op": "DiagFlat", "request": example("DiagFlat")}).encode() + b"\n"


def shell(script, folder, **variables):
    """Run a script in which `$0` is the command, with Python's streams buffered as is usual."""
    (folder / "request").write_bytes(REQUEST)
    (folder / "lines").write_bytes(LINE * 500)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    command = ["bash", "-o", "pipefail", "-c", script, COMMAND]
    return subprocess.run(command, cwd=folder, env=env | variables, capture_output=True, text=True)


@pytest.mark.parametrize(
    "page",
    [
        Canned(),
        Canned(body=b"Please log in", media_type="text/plain"),
        Canned(body=b'{"login": true}', media_type="application/json"),
        Canned(body=b"\0" * 64, media_type="application/octet-stream"),
    ],
    ids=lambda page: page.media_type,
)
def test_a_login_page_is_no_answer(run, page):
    commands = [
        *(f"tile DiagFlat - --format {form}" for form in ("json", "bin", "words", "c")),
        *(f"explain DiagFlat - --format {form}" for form in ("json", "text", "svg")),
        *("decode DiagFlat --key 103", "batch -", "ops", "ops Add", "platforms", "platforms 910B1"),
    ]
    with mock_server(lambda _: page) as (url, _):
        for command in commands:
            result = run(*command.split(), "--url", url, "-o", "tiling.bin", stdin=REQUEST)
            assert (result.returncode, result.stderr.count(b"\n")) == (2, 1), command
            assert b"is not the service's answer" in result.stderr
    assert not [*Path().iterdir()]


@pytest.mark.parametrize(("status", "code"), [(503, "busy"), (500, "internal_error")])
@pytest.mark.parametrize("command", ["tile DiagFlat -", "batch -"])
def test_a_service_that_cannot_answer_now_has_refused_nothing(run, command, status, code):
    problem = json.dumps({"code": code, "errors": [{"pointer": "", "message": "try\nlater"}]})
    with mock_server(lambda _: Canned(status, problem.encode())) as (url, _):
        result = run(*command.split(), "--url", url, stdin=REQUEST)
    message = f"Error: the service gave no answer ({code}): try later\n"
    assert (result.returncode, result.stdout, result.stderr.decode()) == (2, b"", message)


def test_a_line_on_which_the_service_failed_was_not_refused(run):
    problem = {"code": "internal_error", "errors": [{"pointer": "", "message": "a defect"}]}
    answer = json.dumps({"index": 0, "error": problem}).encode() + b"\n"
    with mock_server(lambda _: Canned(body=answer)) as (url, _):
        result = run("batch", "-", "--url", url, stdin=LINE)
    assert (result.returncode, json.loads(result.stdout)["error"]) == (2, problem)


def test_a_proxy_that_cannot_be_used_is_named(run, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "ftp://127.0.0.1")
    result = run("ops", "--url", "http://tiling.invalid")
    assert (result.returncode, b"the proxy in HTTP_PROXY" in result.stderr) == (2, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("$0 tile DiagFlat request >/dev/full", "cannot write standard output: No space"),
        ("$0 tile Nope request >/dev/full", "cannot write standard output: No space"),
        ("$0 batch lines -o /dev/full", "cannot write /dev/full: No space"),
        ("$0 --version >/dev/full", "No space"),
        ("$0 batch lines >&-", "cannot write standard output: Bad file"),
        ("$0 tile DiagFlat - <&-", "cannot read standard input: Bad file"),
        ("$0 tile 2>/dev/full", None),
    ],
)
def test_a_full_disk_or_a_closed_stream_is_one_line_and_2(script, message, tmp_path):
    result = shell(script, tmp_path)
    lines = [line.startswith(f"Error: {message}") for line in result.stderr.splitlines()]
    assert (result.returncode, lines) == (2, [True] if message else []), result.stderr


def test_a_write_that_is_cut_short_is_noticed_when_unbuffered(tmp_path):
    result = shell("ulimit -f 1; $0 platforms >out", tmp_path, PYTHONUNBUFFERED="1")
    assert (result.returncode, "File too large" in result.stderr) == (2, True)


def test_a_reader_that_leaves_ends_it_quietly(tmp_path):
    result = shell("$0 batch lines | head -n 1", tmp_path)
    assert (result.returncode, result.stderr, json.loads(result.stdout)["index"]) == (141, "", 0)


def test_a_disk_that_fills_up_leaves_the_old_file(tmp_path):
    (tmp_path / "out").write_text("kept")
    result = shell("ulimit -f 8; $0 batch lines -o out", tmp_path)
    assert (result.returncode, result.stderr) == (2, "Error: cannot write out: File too large\n")
    assert (tmp_path / "out").read_text() == "kept"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lines", "out", "request"]


def test_a_service_that_fails_leaves_the_old_file(run):
    Path("out").write_text("kept")
    with mock_server(lambda _: None) as (url, _):
        assert run("batch", "-", "-o", "out", "--url", url, stdin=LINE).returncode == 2
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("out", "kept")]


def test_a_file_that_is_replaced_keeps_its_mode_and_its_links(run):
    target, link = Path("target"), Path("link")
    target.touch(0o600)
    link.symlink_to(target)
    assert run("tile", "DiagFlat", "-", "-o", link, stdin=REQUEST).returncode == 0
    assert (link.is_symlink(), stat.S_IMODE(target.stat().st_mode)) == (True, 0o600)
    assert json.loads(target.read_text())["tiling_key"] == 103
