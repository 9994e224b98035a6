"""Pydantic models of every request and answer. Nothing here imports the web framework."""

from app.schemas.options import ExplainOptions as ExplainOptions
from app.schemas.options import TileOptions as TileOptions
from app.schemas.options import read_options as read_options
