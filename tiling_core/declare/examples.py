"""Writing an operator's examples."""

from collections.abc import Mapping
from typing import Any

# The body of POST /tiling/{op}, as plain JSON data.
Request = Mapping[str, Any]

A2_PART, A3_PART, A5_PART = "Ascend910B4", "Ascend910_9391", "Ascend950PR_9589"


def tensor(dtype: str, *shape: int) -> dict[str, Any]:
    return {"shape": [*shape], "dtype": dtype}


def constant(dtype: str, value: object) -> dict[str, Any]:
    return {"dtype": dtype, "value": value}


def request(platform: object, inputs: Mapping[str, Any], **attrs: object) -> Request:
    return {"platform": platform, "inputs": inputs} | ({"attrs": attrs} if attrs else {})
