"""Generated files are fresh, and the examples in the docs do what they say."""

import re
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from scripts.generate import generated_files
from tests.corpus import ROOT
from tests.support import program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(f"```{language}\n(.*?)```", re.DOTALL)
    return [block for page in PAGES for block in pattern.findall(page.read_text(encoding="utf-8"))]


def test_generated_files_are_fresh():
    stale = [
        name for name, text in generated_files().items() if (ROOT / name).read_text("utf-8") != text
    ]
    assert stale == [], "run: python -m scripts.generate"


@pytest.mark.parametrize("lock", ["requirements.lock", "requirements-dev.lock"])
def test_the_locks_hold_every_dependency(lock):
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / lock).read_text(), re.MULTILINE))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["dev"] * ("dev" in lock)
    assert [
        r
        for r in map(Requirement, wanted)
        if pins.get(r.name, "0") not in r.specifier or r.name not in pins
    ] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_curl_examples_work(server, tmp_path):
    program("curl")
    commands = [block for block in blocks("sh") if block.startswith("curl")]
    outputs = [
        subprocess.check_output(
            c.replace("curl", "curl --fail").replace("http://127.0.0.1:8000", server.url),
            shell=True,
            cwd=tmp_path,
            text=True,
        )
        for c in commands
    ]
    assert '"tiling_key":2,"key_fields":{},"block_dim":40' in outputs[0]
    assert any('{"field":"totalCoreNum","got":40,"expected":48}' in output for output in outputs)


def test_the_python_examples_work(server, monkeypatch):
    monkeypatch.setenv("ASCEND_TILING_URL", server.url)
    script = "".join(block for block in blocks("python") if "compat" not in block)
    assert "103 48" in subprocess.check_output([sys.executable, "-c", script], text=True)
