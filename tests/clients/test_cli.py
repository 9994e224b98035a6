import base64
import json
import os
import subprocess
from contextlib import suppress

import pytest

from app.cli import decode, ops, tile, views
from tests.corpus import outcome_of, sample
from tests.support import COMMAND, PART, example, free_port

REQUEST = json.dumps(example("DiagFlat"), indent=2)
EXPECTED = outcome_of({"op": "DiagFlat", "request": example("DiagFlat")})


@pytest.fixture(params=["in process", "with --url"])
def cli(request, server, run):
    more = ["--url", server.url] if request.param == "with --url" else []
    return lambda *arguments, **options: run(*arguments, *more, **options)


def test_every_vector_gives_what_tile_gives(cli):
    lines = (
        json.dumps({name: case[name] for name in ("id", "op", "request")}) for case in sample(2)
    )
    result = cli("batch", "-", stdin="\n".join(lines).encode())
    assert (result.returncode, b"refused as invalid_request" in result.stderr) == (1, True)
    for index, (case, line) in enumerate(zip(sample(2), result.stdout.splitlines(), strict=True)):
        answer = json.loads(line)
        outcome = answer.get("result") or {
            name: answer["error"][name] for name in ("code", "errors")
        }
        assert (answer["index"], answer["id"], outcome) == (index, case["id"], outcome_of(case))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(cli, tmp_path, encoding):
    request, batch = tmp_path / "request.json", tmp_path / "batch.jsonl"
    request.write_text(REQUEST, encoding, newline="\r\n")
    batch.write_text(
        (json.dumps({"op": "DiagFlat", "request": example("DiagFlat")}) + "\n\n") * 2,
        encoding,
        newline="\r\n",
    )
    assert json.loads(cli("tile", "DiagFlat", request).stdout) == EXPECTED
    result = cli("batch", batch)
    assert (
        result.returncode,
        [json.loads(line)["result"] for line in result.stdout.splitlines()],
    ) == (0, [EXPECTED] * 2)


def test_a_buffer_written_to_a_file_decodes_again(cli, tmp_path):
    (tmp_path / "request.json").write_text(REQUEST)
    assert (
        cli("tile", "DiagFlat", "request.json", "--format", "bin", "-o", "tiling.bin").returncode
        == 0
    )
    assert (tmp_path / "tiling.bin").read_bytes() == base64.b64decode(EXPECTED["tiling_data"])
    answer = json.loads(cli("decode", "DiagFlat", "tiling.bin", "--request", "request.json").stdout)
    assert (answer["decoded"], answer["differences"]) == (EXPECTED["decoded"], [])


def test_the_other_commands_answer_as_their_routes_do(cli, http):
    dump = {"tiling_data": EXPECTED["tiling_data"]}
    for arguments, stdin, response in [
        (["ops"], "", http.get("/ops")),
        (["platforms", "--op", "Add"], "", http.get("/platforms?op=Add")),
        (["platforms", "Ascend 910B3"], "", http.get("/platforms/910B3")),
        (["explain", "DiagFlat", "-"], REQUEST, http.post("/explain/DiagFlat", content=REQUEST)),
        (
            ["decode", "DiagFlat", "-"],
            json.dumps(EXPECTED),
            http.post("/decode/DiagFlat", json=dump),
        ),
        (["decode", "DiagFlat", "-"], json.dumps(dump), http.post("/decode/DiagFlat", json=dump)),
        (
            ["decode", "DiagFlat", "-"],
            dump["tiling_data"],
            http.post("/decode/DiagFlat", json=dump),
        ),
    ]:
        assert json.loads(cli(*arguments, stdin=stdin.encode()).stdout) == response.json()


def test_a_refusal_exits_with_1_and_writes_no_file(cli, tmp_path):
    result = cli("tile", "DiagFlat", "-", stdin=b'{"platform": "910B"}')
    assert (result.returncode, json.loads(result.stdout)["code"]) == (1, "ambiguous_platform")
    result = cli("tile", "DiagFlat", "-", "-o", tmp_path / "out", stdin=b"{")
    assert (result.returncode, b"line 1, column 2" in result.stderr) == (1, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ["tile", "DiagFlat"],
        ["tile", "DiagFlat", "no-such-file"],
        ["tile", "DiagFlat", "-", "-o", "no-such-folder/out"],
        ["tile", "DiagFlat", "-", "--url", "nonsense"],
        ["batch", "same", "-o", "same"],
        ["decode", "DiagFlat"],
    ],
)
def test_wrong_usage_exits_with_2(run, arguments, tmp_path):
    (tmp_path / "same").write_text("kept")
    result = run(*arguments, stdin=REQUEST.encode())
    assert (result.returncode, b"Traceback" in result.stderr) == (2, False)
    assert (tmp_path / "same").read_text() == "kept"


def test_a_port_in_use_exits_with_2(server):
    assert subprocess.run([COMMAND, "serve", "--port", str(server.port)]).returncode == 2


def test_a_service_out_of_reach_is_said_plainly(run):
    result = run("ops", "--url", f"http://127.0.0.1:{free_port()}")
    assert (result.returncode, result.stderr.startswith(b"Error: no answer from")) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["tile", "DiagFlat", "request.json"], "lastCoreHandleNum"),
        (["tile", "DiagFlat", "request.json", "--format", "bin"], "add -o tiling.bin"),
        (["explain", "DiagFlat", "request.json"], "5 of 48 cores"),
        (["decode", "FlashAttn", "--key", "0x50000"], "HasAttenMask"),
        (["ops", "Select"], "SelectSimtTilingData, 48 bytes"),
        (["platforms"], "Ascend910B4-1"),
        (["batch", "request.json", "-o", "out"], "100%"),
    ],
)
def test_a_terminal_gets_something_to_read(arguments, words, tmp_path):
    pty = pytest.importorskip("pty")
    (tmp_path / "request.json").write_text(REQUEST)
    ours, theirs = pty.openpty()
    screen, env = b"", os.environ | {"COLUMNS": "120", "TERM": "xterm"}
    with subprocess.Popen(
        [COMMAND, *arguments], stdout=theirs, stderr=theirs, cwd=tmp_path, env=env
    ):
        os.close(theirs)
        with suppress(OSError):
            while piece := os.read(ours, 65536):
                screen += piece
    os.close(ours)
    assert words in screen.decode()
    assert not screen.startswith(b"{")


def test_decode_takes_the_platform(cli):
    assert cli("decode", "Add", "--key", "8", "--platform", PART).returncode == 0
    result = cli("decode", "Add", "--key", "8", "--platform", "Ascend310P3")
    assert (result.returncode, json.loads(result.stdout)["errors"][0]["pointer"]) == (
        1,
        "/platform",
    )


def test_limits_meant_for_http_do_not_refuse_local_files(run, monkeypatch):
    monkeypatch.setenv("ASCEND_TILING_MAX_REQUEST_BYTES", "100")
    padding = b" " * (2 << 20)
    result = run("tile", "DiagFlat", "-", stdin=padding + REQUEST.encode())
    assert json.loads(result.stdout) == EXPECTED
    line = json.dumps({"op": "DiagFlat", "request": example("DiagFlat")}).encode()
    assert json.loads(run("batch", "-", stdin=padding + line).stdout)["result"] == EXPECTED
    log = b"an earlier line of the log\n" * 50_000 + json.dumps(EXPECTED).encode()
    answer = json.loads(run("decode", "DiagFlat", "-", stdin=log).stdout)
    assert answer["decoded"] == EXPECTED["decoded"]


def test_a_misspelt_command_gets_a_suggestion_and_help_lists_all(run):
    assert b"Did you mean 'tile'?" in run("tiel").stderr
    assert b"Name the fields of a dump" in run("--help").stdout


def test_tile_starts_without_the_web_stack():
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    command = [COMMAND, "tile", "DiagFlat", "-"]
    result = subprocess.run(command, input=REQUEST, text=True, capture_output=True, env=env)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"fastapi", "httpx", "numpy", "rich", "starlette", "uvicorn"}


def test_a_terminal_shows_lists_of_tensors_and_a_launch_without_a_struct(capsys):
    parts = [{"shape": [2, 3], "dtype": "int8"}, {"shape": [4], "dtype": "int8", "format": "NCL"}]
    bare = {"struct": None, "decoded": {}, "tiling_data": "", "outputs": {"y": parts}}
    views.show(tile.view(EXPECTED | bare))
    views.show(decode.view({"struct": None, "decoded": {}, "key_fields": {}}))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[-4:] == [
        "tiling data 0 bytes",
        "output y[0] shape [2, 3], dtype int8",
        "output y[1] shape [4], dtype int8, format NCL",
        "This launch has no tiling data.",
    ]


def test_a_terminal_shows_what_is_a_list_and_obeys_no_text(run, capfd):
    answer = json.loads(run("ops", "DiagFlat").stdout)
    answer["inputs"][0] |= {"list": True, "meaning": "[red]\x1b[2J"}
    views.show(ops.view_of_one(answer | {"unbuilt_families": ["Ascend310P"]}))
    screen = " ".join(capfd.readouterr().out.split())
    assert "x (list) True [red]?[2J" in screen
    assert "not built Ascend310P" in screen
