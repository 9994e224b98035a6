"""Every point of a range of shapes."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request

from app.media import CSV
from app.routes.common import COMPILE_FARMS, other_formats
from app.schemas.sweep import SweepOptions, SweepRequest, SweepSummary
from app.sweeps import csv_stream, sweep_reply
from app.web.responses import Stream
from app.web.route import LongRoute
from tiling_core.flows.sweep.plan import read_sweep

router = APIRouter(route_class=LongRoute, tags=[COMPILE_FARMS])

_NORM = {
    "x": {"shape": ["B * T", 4096], "dtype": "bfloat16"},
    "gamma": {"shape": [4096], "dtype": "bfloat16"},
}
_EXAMPLES: Any = {
    "norm": {
        "summary": "RmsNorm over batches and lengths, on two parts",
        "value": {
            "platforms": ["Ascend910B3", "Ascend950PR_9589"],
            "vars": {"B": [1, 8], "T": {"from": 1, "to": 256}},
            "launches": [{"id": "norm", "op": "RmsNorm", "request": {"inputs": _NORM}}],
        },
    }
}


@router.post(
    "/sweep",
    operation_id="sweep",
    response_model=SweepSummary,
    response_description="Where each key, refusal and warning occurs.",
    responses=other_formats(SweepOptions),
)
def sweep(
    body: Annotated[SweepRequest, Body(openapi_examples=_EXAMPLES)],
    options: Annotated[SweepOptions, Query()],
    request: Request,
) -> Any:
    """Tile every point of a range of shapes, and say which keys and workspaces they reach."""
    plan = read_sweep(body, request.app.state.limits.settings.max_sweep_points)
    if options.format == "csv":
        return Stream(csv_stream(plan), CSV)
    return sweep_reply(plan, options.format)
