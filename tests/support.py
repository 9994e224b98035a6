"""Servers, programs and small builders that many tests use."""

import copy
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest

from tiling_core import TilingError, tile
from tiling_core.request.pipeline import run
from tiling_core.request.registry import find_operator

BIN = Path(sys.executable).parent
COMMAND = str(BIN / "ascend-tiling")
PART = "Ascend950PR_9589"


def program(name):
    """Find a program; without it the test is skipped, or fails where all are required."""
    path = shutil.which(name, path=f"{BIN}{os.pathsep}{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return path or lacking(name)


def chromium(playwright):
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
    return playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


def lacking(what):
    (pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip)(f"{what} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def answers(url):
    try:
        return httpx.get(f"{url}/healthz").is_success
    except httpx.TransportError:
        return False


class Server(NamedTuple):
    url: str
    port: int
    process: subprocess.Popen
    log: Path


@contextmanager
def running(command, port, **options):
    with tempfile.TemporaryDirectory() as folder:
        log, url = Path(folder, "log"), f"http://127.0.0.1:{port}"
        with log.open("w") as stream:
            process = subprocess.Popen(command, stdout=stream, stderr=stream, **options)
        with process:
            try:
                wait_until(lambda: process.poll() is not None or answers(url))
                assert process.poll() is None, log.read_text()
                yield Server(url, port, process, log)
            finally:
                process.terminate()


def serving(*arguments, **settings):
    """Run the service on loopback, with settings named as their variables are, less the prefix."""
    port = free_port()
    env = os.environ | {f"ASCEND_TILING_{k.upper()}": str(v) for k, v in settings.items()}
    return running([COMMAND, "serve", "--port", str(port), *arguments], port, env=env)


def tensor(dtype, *shape, **value):
    return {"dtype": dtype, **(value or {"shape": list(shape)})}


def example(op, index=0, **changes):
    """Copy an operator's example. A dict is merged into its part, and None removes a member."""
    request = copy.deepcopy(list(find_operator(op).examples.values())[index])
    for part, change in changes.items():
        if isinstance(change, dict) and part != "platform":
            merged = request.get(part, {}) | change
            change = {name: value for name, value in merged.items() if value is not None}
        request[part] = change
    return request


def tiling_of(op, request):
    return run(find_operator(op), request)


def refusal(op, request):
    with pytest.raises(TilingError) as caught:
        tile(op, **request)
    return caught.value


def codes(op, request):
    return [warning["code"] for warning in tile(op, **request).warnings]
