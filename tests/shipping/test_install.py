"""Installed outside the checkout, the service serves and tiles."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import httpx
import pytest

from tests.corpus import ROOT
from tests.support import example, free_port, program, running

SOURCES = ("pyproject.toml", "README.md", "app", "tiling_client", "tiling_core")


def copy(names, folder):
    for name in names:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, folder)


def check_serves(server):
    for op in ("DiagFlat", "Add", "FlashAttnMetadata"):
        assert httpx.post(f"{server.url}/tiling/{op}", json=example(op)).json()["op"] == op
    for path in ("docs", "docs/start.js", "docs/swagger-ui-bundle.js", "openapi.json"):
        assert httpx.get(f"{server.url}/{path}").is_success
    for file in (ROOT / "app/static/explore").iterdir():
        path = "explore" if file.suffix == ".html" else f"docs/explore/{file.name}"
        assert httpx.get(f"{server.url}/{path}").content == file.read_bytes()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves(source, tmp_path):
    uv, project, venv = program("uv"), tmp_path / "project", tmp_path / "venv"
    project.mkdir()
    copy((*SOURCES, ".gitignore"), project)
    if source == "wheel":
        subprocess.run(
            [uv, "build", "--quiet", "--python", sys.executable], cwd=project, check=True
        )
        (target,) = (project / "dist").glob("*.whl")
        with zipfile.ZipFile(target) as wheel:
            assert {f"{package}/py.typed" for package in SOURCES[2:]} <= set(wheel.namelist())
    else:
        git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
            subprocess.run([*git, *step], cwd=project, check=True, capture_output=True)
        target = f"git+{project.as_uri()}"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, venv], check=True)
    locked = ["--constraint", ROOT / "requirements-dev.lock"]
    subprocess.run([uv, "pip", "install", "--quiet", "--python", venv, *locked, target], check=True)
    shutil.rmtree(project)
    port = free_port()
    with running(
        [venv / "bin/ascend-tiling", "serve", "--port", str(port)], port, cwd=tmp_path
    ) as server:
        check_serves(server)


def test_the_dockerfile_passes_hadolint():
    subprocess.run([program("hadolint"), ROOT / "Dockerfile"], check=True)


def test_the_dockerfiles_own_commands_install_serve_and_stop(tmp_path):
    """No engine is needed: its instructions run here, with /opt/venv moved to a scratch folder."""
    text = (
        (ROOT / "Dockerfile")
        .read_text()
        .replace("\\\n", "")
        .replace("/opt/venv", str(tmp_path / "venv"))
    )
    source, env, found = tmp_path / "src", dict(os.environ), {}
    source.mkdir()
    for word, rest in re.findall(r"^([A-Z]+) +(.*)$", text, re.MULTILINE):
        found[word] = rest
        if word == "COPY" and "--from" not in rest:
            assert all(
                f"!{name}\n" in (ROOT / ".dockerignore").read_text() for name in rest.split()[:-1]
            )
            copy(rest.split()[:-1], source)
        elif word == "RUN":
            command = re.sub("^python ", f"{shlex.quote(sys.executable)} ", rest)
            subprocess.run(command, shell=True, cwd=source, check=True)
        elif word == "ENV":
            env |= dict(pair.split("=") for pair in os.path.expandvars(rest).split())
    shutil.rmtree(source)
    assert not found["USER"].startswith(("0", "root"))
    assert env["ASCEND_TILING_HOST"] == "0.0.0.0"
    env |= {"ASCEND_TILING_HOST": "127.0.0.1", "ASCEND_TILING_PORT": str(port := free_port())}
    health = json.loads(found["HEALTHCHECK"].partition("CMD")[2])
    with running(
        json.loads(found["ENTRYPOINT"]) + json.loads(found["CMD"]), port, env=env, cwd=tmp_path
    ) as server:
        check_serves(server)
        assert subprocess.run(health, env=env, cwd=tmp_path).returncode == 0
    assert server.process.returncode == 0
    assert subprocess.run(health, env=env, cwd=tmp_path).returncode == 1
