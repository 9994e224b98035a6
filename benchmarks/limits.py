"""The slowest requests that are known: those just within a limit, and those just past one."""

import http.client
import json
import resource
import time
from collections.abc import Iterable, Iterator
from typing import Any

from benchmarks.common import at_most, heading
from benchmarks.load import SERVICE, Server, serving
from tiling_core import tile

_MIB = 1 << 20
_ALMOST = _MIB - 400
_MEMORY_CAP = 512 * _MIB
_PART = "Ascend950PR_9599"
_PROGRESSION = {"count": 65536, "start": 1000, "step": 1}

Attempt = tuple[str, str, bytes | Iterable[bytes]]


def _json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _schedule(attrs: dict[str, Any], **lengths: list[int]) -> dict[str, Any]:
    inputs = {name: {"dtype": "int32", "value": value} for name, value in lengths.items()}
    attrs = {"num_heads_q": 1, "num_heads_kv": 1, "head_dim": 256, "mask_mode": 3, **attrs}
    return {"platform": _PART, "inputs": inputs, "attrs": attrs}


def _with_x(field: str, item: bytes, dtype: bytes = b"half", end: bytes = b"") -> bytes:
    items = b",".join([item] * (_ALMOST // (len(item) + 1))) + end
    x = b'{"dtype":"%s","%s":[%s]}' % (dtype, field.encode(), items)
    return b'{"platform":"910B1","inputs":{"x":%s}}' % x


def _sweep_of_values(*values: object) -> bytes:
    tensors = [{"dtype": "float32", "value": value} for value in values]
    launch = {"op": "AddN", "request": {"inputs": {"x": tensors}, "attrs": {"N": len(tensors)}}}
    return _json({"platforms": [_PART], "vars": {"T": [1]}, "launches": [launch]})


def _profile_of_lists(tensors: int) -> bytes:
    head = "Type,Accelerator Core,Duration(us),Input Shapes,Input Data Types"
    shapes, dtypes = ";".join(["2,2"] * tensors), ";".join(["FLOAT16"] * tensors)
    return f'{head}\nGroupedMatmul,AI_CORE,1,"{shapes}",{dtypes}\n'.encode()


def _past() -> Iterator[Attempt]:
    yield "a chunked request", "/tiling/Abs", [b" " * 65536] * 17
    yield "a batch of blank lines, chunked", "/batch", [b"\n" * _MIB] * 65
    yield "a batch of one line, chunked", "/batch", [b"x" * _MIB] * 65
    yield "a batch of mostly blank lines, chunked", "/batch", [b"0" + b"\n" * 9999] * 6800
    yield "a batch of too many lines", "/batch", b"0\n" * (30 * _MIB)
    yield "a shape of [[], [], ...]", "/tiling/DiagFlat", _with_x("shape", b"[]")
    yield "a shape of rank 500,000", "/tiling/DiagFlat", _with_x("shape", b"1")
    yield "a value that ends badly", "/tiling/DiagFlat", _with_x("value", b"1", end=b",null")
    yield "a sweep of 2,000 progressions", "/sweep", _sweep_of_values(*[_PROGRESSION] * 2000)
    yield "a sweep of long expressions", "/sweep", _sweep_of_values(["-" * 199 + "T"] * 5000)
    for what, attrs in {
        "heads": {"batch_size": 2**31 - 1, "max_seqlen_q": 1},
        "rows": {"batch_size": 2**17, "max_seqlen_q": 129},
        "sections": {"batch_size": 2**17, "max_seqlen_q": 128, "max_seqlen_kv": 4000},
    }.items():
        body = _json(_schedule({"max_seqlen_kv": 400, **attrs}))
        yield f"a schedule of too many {what}", "/tiling/FlashAttnMetadata", body


def _within() -> Iterator[Attempt]:
    yield "a value of 500,000 floats", "/tiling/DiagFlat", _with_x("value", b"1")
    yield (
        "the same, with a byte-order mark",
        "/tiling/DiagFlat",
        b"\xef\xbb\xbf" + _with_x("value", b"1"),
    )
    # 2^17 heads and 2^18 rows, in about 490 sections: the one long sequence turns sections on.
    lengths = [65 + n % 64 for n in range(2**17)]
    ragged = _schedule({}, seqused_q=lengths, seqused_kv=[9000] + [270] * (2**17 - 1))
    for path in (
        "tiling/FlashAttnMetadata",
        "tiling/FlashAttnMetadata?format=c",
        "explain/FlashAttnMetadata?format=svg",
    ):
        yield (
            f"the largest schedule, {path.replace('/FlashAttnMetadata', '')}",
            f"/{path}",
            _json(ragged),
        )
    long = _schedule({"batch_size": 100, "max_seqlen_q": 700, "max_seqlen_kv": 90_000})
    dump = {"tiling_data": tile("FlashAttnMetadata", **long).tiling_data[:500_000].hex()}
    yield "decoding a cut schedule", "/decode/FlashAttnMetadata", _json(dump)
    other = _schedule({"batch_size": 70, "max_seqlen_q": 700, "max_seqlen_kv": 90_000})
    dump = {"tiling_data": tile("FlashAttnMetadata", **other).tiling_data.hex()}
    yield "comparing a schedule", "/decode/FlashAttnMetadata", _json({**dump, "request": other})
    yield "decoding 500,000 numbers", "/decode/Add", _json({"tiling_data": "1 " * (_ALMOST // 2)})
    yield "decoding 350,000 lines", "/decode/Add", _json({"tiling_data": "1\n" * (_ALMOST // 3)})
    yield "decoding a list of 500,000", "/decode/Add", _json({"tiling_data": [1] * (_ALMOST // 2)})
    yield "a point with 10 progressions", "/sweep", _sweep_of_values(*[_PROGRESSION] * 10)
    yield "a point with 65,000 expressions", "/sweep", _sweep_of_values(["T"] * 65_000)
    for tensors in (128, 8192):
        path = f"/profile?platform={_PART}"
        yield f"a recorded launch of {tensors} tensors", path, _profile_of_lists(tensors)


def _seconds(server: Server, path: str, body: bytes | Iterable[bytes]) -> tuple[float, int]:
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    start = time.perf_counter()
    connection.request("POST", path, body)
    response = connection.getresponse()
    response.read()
    connection.close()
    return time.perf_counter() - start, response.status


def limits(rounds: int) -> None:
    with serving(SERVICE) as server:
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (_MEMORY_CAP, _MEMORY_CAP))
        for title, attempts, target in (("Past", _past(), 1), ("Within", _within(), 2)):
            heading(f"{title} a limit, with memory capped at {_MEMORY_CAP // _MIB} MiB")
            for what, path, body in attempts:
                seconds, status = min(_seconds(server, path, body) for _ in range(rounds))
                if status >= 500 or (title == "Past" and status < 400):
                    raise RuntimeError(f"{what}: status {status}")
                at_most(what, seconds, target, f"Status {status}", "s")
