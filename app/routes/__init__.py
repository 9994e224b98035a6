"""One module for each group of routes."""

from app.routes import (
    batch,
    diagnose,
    discover,
    docs,
    explore,
    inspect,
    profile,
    sweep,
    tiling,
    toolkit,
)

# Tried in this order, so the busiest comes first.
ROUTERS = (
    tiling.router,
    toolkit.router,
    batch.router,
    sweep.router,
    profile.router,
    inspect.router,
    diagnose.log_router,
    diagnose.header_router,
    discover.router,
    docs.router,
    explore.router,
)
