"""One module for each group of routes."""

from app.routes import batch, discover, docs, inspect, profile, sweep, tiling, toolkit

# Tried in this order, so the busiest comes first.
ROUTERS = (
    tiling.router,
    toolkit.router,
    batch.router,
    sweep.router,
    profile.router,
    inspect.router,
    discover.router,
    docs.router,
)
