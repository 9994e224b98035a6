"""Coverage-guided fuzzing of headers: `python -m tests.fuzz.header_text -max_total_time=600`."""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tiling_core.inspect"]):
    from tiling_core.inspect.headers.reader import read_header

from tests.core.test_headers import MACROS, PLAIN, UNREADABLE
from tiling_core import TilingError


def read_one(data):
    try:
        struct = read_header(data.decode(errors="replace"), None).struct
    except TilingError as error:
        pointer = error.errors[0]["pointer"]
    else:
        json.dumps(struct.decode(b"\xff" * struct.size), allow_nan=False)
        return
    assert pointer in ("/header", "/struct")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        short = [header for header, _ in UNREADABLE if len(header) < 100]
        for index, header in enumerate([PLAIN, MACROS, *short]):
            Path(corpus, str(index)).write_bytes(header.encode())
        atheris.Setup([*sys.argv, corpus], read_one)
        atheris.Fuzz()
