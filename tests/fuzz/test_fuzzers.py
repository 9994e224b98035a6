"""Short, seeded runs of the fuzzers that can also be run at length."""

import importlib.util
import subprocess
import sys

from tests.corpus import ROOT
from tests.support import lacking, program


def test_atheris_finds_nothing_in_the_dump_parser(tmp_path):
    if not importlib.util.find_spec("atheris"):
        lacking("atheris")
    options = ["-seed=1", "-runs=8000", "-timeout=20", f"-artifact_prefix={tmp_path}/"]
    command = [sys.executable, "-m", "tests.fuzz.dump_text", *options]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, "Done 8000" in result.stderr) == (0, True), (
        result.stdout + result.stderr[-2000:]
    )


def test_schemathesis_finds_nothing(server, tmp_path):
    command = [
        program("schemathesis"),
        "--config-file",
        ROOT / "tests/fuzz/schemathesis.toml",
        "run",
    ]
    command += [
        f"{server.url}/openapi.json",
        "--seed=1",
        "--max-examples=5",
        "--phases=examples,fuzzing",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:]
