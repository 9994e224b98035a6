"""Writing small profiles, as the Ascend profiler would."""

import csv
import io

import tiling_core
from tiling_core.model.formats import usual_storage

HEAD = [
    "Type", "Accelerator Core", "Duration(us)", "Block Dim", "Input Shapes", "Input Data Types",
    "Input Formats", "Output Shapes", "Output Data Types", "Output Formats",
]  # fmt: skip
ABSENT = ("", "DT_UNDEFINED", "NULL")
_SPELLINGS = {"float32": "FLOAT", "float64": "DOUBLE", "bfloat16": "DT_BF16"}


def slot(dtype, *shape, format="ND"):
    stored = usual_storage(shape, dtype, format)
    lengths = stored[: stored.index(0) if 0 in stored else None][:8]
    return ",".join(map(str, lengths)), _SPELLINGS.get(dtype, dtype.upper()), format


def row(op, inputs, outputs, block_dim=40, time_us=10.5, task="AI_VECTOR_CORE"):
    return [op, task, str(time_us), str(block_dim), *_cells(inputs), *_cells(outputs)]


def _cells(slots):
    if not slots:
        return ["N/A"] * 3
    shapes, dtypes, formats = map(";".join, zip(*slots, strict=True))
    return [f'"{shapes}"', dtypes, formats]


def written(*rows, head=HEAD, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows([head, *rows])
    return file.getvalue()


def group_of(platform, *launch, **fields):
    (group,) = tiling_core.profile(written(row(*launch, **fields)), platform)["groups"]
    return group
