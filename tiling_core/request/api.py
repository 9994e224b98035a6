"""The Python entry point: what the service does, without the service."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tiling_core.model.hazards import WarningItem
from tiling_core.request.answer import answer
from tiling_core.request.form import check_string
from tiling_core.request.pipeline import run
from tiling_core.request.registry import find_operator

Fields = Mapping[str, Any] | None


@dataclass(kw_only=True, slots=True)
class TilingResult:
    """The fields of the answer to `POST /tiling/{op}`, with `tiling_data` as bytes."""

    op: str
    cann_version: str
    platform: dict[str, Any]
    tiling_key: int | None
    key_fields: dict[str, int]
    block_dim: int | None
    schedule_mode: int | None
    local_memory_size: int
    workspaces: list[int]
    tiling_data: bytes
    struct: str | None
    decoded: dict[str, Any] | None = None
    outputs: dict[str, Any]
    warnings: list[WarningItem]


def tile(
    op: str,
    platform: str | Fields = None,
    inputs: Fields = None,
    outputs: Fields = None,
    attrs: Fields = None,
    *,
    deterministic: bool | None = None,
    cann_version: str | None = None,
    decoded: bool = True,
    **unknown: object,
) -> TilingResult:
    """Compute an operator's tiling as CANN does; a refusal raises `TilingError`.

    The arguments are the fields of a request, so `tile(op, **request)` works, and an unknown one
    is refused like any other fault. `decoded=False` saves reading the struct back into members.
    """
    operator = find_operator(check_string(op, "/op"))
    request = as_request(platform, inputs, outputs, attrs, deterministic, cann_version, unknown)
    return TilingResult(**answer(run(operator, request), decoded))


def as_request(
    platform: str | Fields,
    inputs: Fields,
    outputs: Fields,
    attrs: Fields,
    deterministic: bool | None,
    cann_version: str | None,
    unknown: Mapping[str, object],
) -> dict[str, Any]:
    """Gather a function's arguments into a request, as yet unchecked."""
    request = {
        "platform": platform,
        "inputs": inputs,
        "outputs": outputs,
        "attrs": attrs,
        **unknown,
    }
    if deterministic is not None or cann_version is not None:
        request.update(deterministic=deterministic, cann_version=cann_version)
    return request
