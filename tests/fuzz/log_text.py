"""Coverage-guided fuzzing of fault logs: `python -m tests.fuzz.log_text -max_total_time=600`."""

import json
import shutil
import sys
import tempfile
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["tiling_core.inspect"]):
    from tiling_core import TilingError, decode, diagnose

from tests.fault_logs import LOGS


def read_one(data):
    """No log is refused by `diagnose`, whatever is in it."""
    log = data.decode(errors="replace")
    faults = diagnose(log)["faults"]
    json.dumps(faults, allow_nan=False)
    assert all(fault["decoded"] is not None or fault["notes"] for fault in faults)
    with suppress(TilingError):
        assert decode("Add", log)["trailing_bytes"] >= 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for path in LOGS.glob("*.log"):
            shutil.copy(path, corpus)
        atheris.Setup([*sys.argv, corpus], read_one)
        atheris.Fuzz()
