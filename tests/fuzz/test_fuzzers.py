"""Short, seeded runs of the fuzzers that can also be run at length."""

import importlib.util
import subprocess
import sys

import pytest

from tests.corpus import ROOT
from tests.support import lacking, program


@pytest.mark.parametrize(
    ("fuzzer", "runs"), [("dump_text", 8000), ("log_text", 1000), ("header_text", 500)]
)
def test_atheris_finds_nothing(fuzzer, runs, tmp_path):
    if not importlib.util.find_spec("atheris"):
        lacking("atheris")
    options = ["-seed=1", f"-runs={runs}", "-timeout=20", f"-artifact_prefix={tmp_path}/"]
    command = [sys.executable, "-m", f"tests.fuzz.{fuzzer}", *options]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, f"Done {runs}" in result.stderr) == (0, True), (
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
