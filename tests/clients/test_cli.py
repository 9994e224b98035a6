import base64
import json
import os
import subprocess
from contextlib import suppress

import pytest

from tests.corpus import outcome_of, sample
from tests.support import COMMAND, example, free_port

REQUEST = json.dumps(example("DiagFlat"), indent=2)
EXPECTED = outcome_of({"op": "DiagFlat", "request": example("DiagFlat")})


def run(*arguments, stdin=b"", **options):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], input=stdin, capture_output=True, **options
    )


@pytest.fixture(params=["in process", "with --url"])
def cli(request, server):
    more = ["--url", server.url] if request.param == "with --url" else []
    return lambda *arguments, **options: run(*arguments, *more, **options)


def test_every_vector_gives_what_tile_gives(cli):
    lines = (
        json.dumps({name: case[name] for name in ("id", "op", "request")}) for case in sample()
    )
    result = cli("batch", "-", stdin="\n".join(lines).encode())
    assert (result.returncode, b"refused as invalid_request" in result.stderr) == (1, True)
    for index, (case, line) in enumerate(zip(sample(), result.stdout.splitlines(), strict=True)):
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
        cli(
            "tile", "DiagFlat", "request.json", "--format", "bin", "-o", "tiling.bin", cwd=tmp_path
        ).returncode
        == 0
    )
    assert (tmp_path / "tiling.bin").read_bytes() == base64.b64decode(EXPECTED["tiling_data"])
    answer = json.loads(
        cli("decode", "DiagFlat", "tiling.bin", "--request", "request.json", cwd=tmp_path).stdout
    )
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
def test_wrong_usage_exits_with_2(arguments, tmp_path):
    (tmp_path / "same").write_text("kept")
    result = run(*arguments, stdin=REQUEST.encode(), cwd=tmp_path)
    assert (result.returncode, b"Traceback" in result.stderr) == (2, False)
    assert (tmp_path / "same").read_text() == "kept"


def test_a_port_in_use_exits_with_2(server):
    assert run("serve", "--port", server.port).returncode == 2


def test_a_service_out_of_reach_is_said_plainly():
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
