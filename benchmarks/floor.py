"""The floor: FastAPI parsing a tiling request with Pydantic and answering a constant."""

from fastapi import FastAPI, Response
from pydantic import BaseModel


class Tensor(BaseModel):
    dtype: str
    shape: list[int] | None = None
    value: float | str | list[float | str] | None = None


class TilingRequest(BaseModel):
    platform: str | dict[str, str | int]
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor] | None = None
    attrs: dict[str, object] = {}


app = FastAPI()


@app.post("/tiling/{op}")
async def answer_constant(op: str, request: TilingRequest) -> Response:
    return Response(b"{}", media_type="application/json")


@app.get("/healthz")
async def say_started() -> Response:
    return Response()
