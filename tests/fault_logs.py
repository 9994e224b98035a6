"""Fault logs as CANN's runtime prints them, for any launch."""

import json
import struct

from tests.corpus import ROOT

LOGS = ROOT / "tests/logs"
CASES = json.loads((LOGS / "cases.json").read_text())
ARGS_ADDRESS = 0x120000A00000
TENSORS = (0x120004400000, 0, 0x120004800000, 0x12000D400000)
OFFSET = 48


def sample_log(name):
    return (LOGS / f"{name}.log").read_text()


def prefix(pid=7001, thread=None):
    stamp = "2026-02-03-10:11:12.345.678"
    return f"[ERROR] RUNTIME({pid},python3):{stamp} [davinci_kernel_task.cc:1131]{thread or pid} "


def fault_lines(kernel, data, block_dim=8, pid=7001, thread=None, tensors=TENSORS):
    padded = data + bytes(-len(data) % 8)
    words = [*tensors, ARGS_ADDRESS + OFFSET, 0x120000011000]
    words += [word for (word,) in struct.iter_unpack("<Q", padded)]
    lines = [f"there is an aivec error exception, para base: {ARGS_ADDRESS:#x}, mte error: 0x8."]
    for first in range(0, len(words), 20):
        row = [hex(word) if word else "0" for word in words[first : first + 20]]
        span = f"{first} to {first + len(row) - 1}"
        lines.append(f"GetArgsInfo:[AIC_INFO] args({span}) after execute:{', '.join(row)}.")
    lines += [
        f"GetArgsInfo:tilingKey = 0, print 5 Times totalLen=({len(words)}*8), blockDim={block_dim}",
        "[DFX_INFO]AI Core kernel execution failed, device_id=0, stream_id=9, task_id=17, "
        f"fault kernel_name={kernel}, fault kernel info ext=none, program id=1.",
    ]
    return [prefix(pid, thread) + line for line in lines]


def fault_log(*launch, **options):
    return "\n".join(fault_lines(*launch, **options)) + "\n"


def kernel_of(op, key):
    return f"{op}_{'1b59' * 8}_high_performance" + ("" if key is None else f"_{key}")
