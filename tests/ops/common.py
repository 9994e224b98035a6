"""What the operators' tests draw, and the requests that they make of it."""

import numpy as np
from hypothesis import strategies as st

from tests.support import PART

A2_PART = "Ascend910B4"

DTYPES = st.sampled_from(["int8", "float16", "float32", "int64"])
LENGTHS = st.integers(1, 9) | st.integers(1, 300) | st.sampled_from([64, 1024, 4096, 40_001])


def sizes(bits):
    """Draw from every order of magnitude."""
    return st.integers(0, bits - 1).flatmap(lambda bit: st.integers(2**bit, 2 ** (bit + 1) - 1))


def axes(rank):
    return st.integers(-rank, rank - 1)


def changed_parts(names, cores, ub_bytes):
    """Draw a part, often with other figures than its own."""
    figures = {"aiv_cores": cores, "ub_bytes": ub_bytes}
    return st.fixed_dictionaries({"name": st.sampled_from(names)}, optional=figures)


def movement_platforms(name=PART, most_cores=72):
    ub_bytes = st.integers(512, 1024).map(lambda lines: 256 * lines)
    return changed_parts([name], st.integers(1, most_cores), ub_bytes)


def hollow(shape):
    """An array of any shape that takes no memory."""
    return np.empty(shape, dtype=[])


def ask(platform=PART, attrs=None, **inputs):
    return {"platform": platform, "inputs": inputs, "attrs": attrs or {}}
