import os
import sys
import tempfile
from subprocess import CompletedProcess

import pytest

from app.cli import main
from tiling_client import transport


@pytest.fixture(autouse=True)
def _no_proxies_and_no_waits(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(transport, "_LONGEST_DELAY", 0.001)


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    """Run the command in this process, which saves starting one, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, stdin=b""):
        with tempfile.TemporaryFile("w+") as source, monkeypatch.context() as patch:
            source.buffer.write(stdin)
            source.seek(0)
            patch.setattr(sys, "stdin", source)
            with pytest.raises(SystemExit) as ended:
                main([*map(str, arguments)], "ascend-tiling")
        out, err = capfd.readouterr()
        return CompletedProcess(arguments, ended.value.code, out.encode(), err.encode())

    return run_command
