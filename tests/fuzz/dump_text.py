"""Coverage-guided fuzzing of dump text: `python -m tests.fuzz.dump_text -max_total_time=600`."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tiling_core.inspect"]):
    from tiling_core.inspect.decode import decode_dump

from tests.core.test_decode import FORMS, data_of
from tests.support import example
from tiling_core import TilingError
from tiling_core.inspect.dumps import ENCODINGS
from tiling_core.request.registry import find_operator

OPS = ("Sqrt", "DiagFlat", "Add", "FlashAttnMetadata")


def decode_one(data):
    """The first byte chooses the operator, the encoding and whether there is a request."""
    choice, text = data[0] if data else 0, data[1:].decode(errors="replace")
    op = OPS[choice % 4]
    body = {"tiling_data": text, "encoding": (None, *ENCODINGS)[choice // 4 % 8]}
    with suppress(TilingError):
        answer = decode_dump(
            find_operator(op), body | {"request": example(op) if choice & 32 else None}
        )
        assert answer["trailing_bytes"] >= 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for index, op in enumerate(OPS[:2]):
            for name, form in FORMS.items():
                Path(corpus, f"{op} {name}").write_bytes(
                    bytes([index]) + str(form(data_of(op))).encode()
                )
        atheris.Setup([*sys.argv, corpus], decode_one)
        atheris.Fuzz()
