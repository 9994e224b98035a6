"""Settings, each an `ASCEND_TILING_*` environment variable."""

import re
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app import ENV_PREFIX
from tiling_core.model.arith import MIB

_DEFAULT_PORT = 8000


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = Field(default="127.0.0.1", description="the address to listen on")
    port: int = Field(default=_DEFAULT_PORT, ge=0, le=65535, description="the port to listen on")
    workers: PositiveInt = Field(default=1, description="worker processes; one for each CPU core")
    tokens: Annotated[tuple[SecretStr, ...], NoDecode] = Field(
        default=(), description="bearer tokens, parted by commas; with none, every route is open"
    )
    max_request_bytes: PositiveInt = Field(
        default=MIB, description="bytes in a request or a batch line"
    )
    max_batch_bytes: PositiveInt = Field(default=64 * MIB, description="bytes in a batch")
    max_batch_lines: PositiveInt = Field(
        default=100_000, description="lines in a batch, blank ones aside"
    )
    max_batch_answer_bytes: PositiveInt = Field(
        default=2048 * MIB, description="bytes of answers to a batch; further lines get `too_large`"
    )
    max_sweep_points: PositiveInt = Field(default=1_000_000, description="points in a sweep")
    max_batches: PositiveInt = Field(default=4, description="batches at once in a worker")
    max_connections: PositiveInt = Field(default=1024, description="open connections to a worker")
    max_buffered_bytes: PositiveInt = Field(
        default=64 * MIB,
        description="bytes of requests and unread answers that a worker holds, batches aside",
    )
    request_seconds: PositiveFloat = Field(
        default=30,
        description="how long headers may take to arrive, or a body; or an answer may lie unread",
    )
    min_bytes_per_second: PositiveInt = Field(
        default=16_384, description="the least rate of sending a batch, or of reading an answer"
    )
    batch_idle_seconds: PositiveFloat = Field(
        default=120, description="how far a batch's client may fall behind the least rate"
    )
    shutdown_seconds: PositiveInt = Field(
        default=30, description="how long requests in flight may take to finish after SIGTERM"
    )

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, given: object) -> object:
        """Kubernetes sets this variable to tcp://... where a Service is named ascend-tiling."""
        return _DEFAULT_PORT if str(given).startswith("tcp://") else given

    @field_validator("tokens", mode="before")
    @classmethod
    def _split_tokens(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        tokens = [token.strip() for token in given.split(",") if token.strip()]
        if not tokens or not all(re.fullmatch("[!-~]+", token) for token in tokens):
            raise ValueError("give tokens of printable ASCII without spaces, parted by commas")
        return tokens
