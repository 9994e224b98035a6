"""Running the service under uvicorn."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

import uvicorn
from uvicorn.config import LOGGING_CONFIG

from app.settings import Settings

# Longer than the idle time of common proxies, so that they close a connection before we do.
_KEEP_ALIVE_SECONDS = 75
_LOGGING = {
    **LOGGING_CONFIG,
    "handlers": {**LOGGING_CONFIG["handlers"], "bare": {"class": "logging.StreamHandler"}},
    "loggers": {
        **LOGGING_CONFIG["loggers"],
        "ascend_tiling": {"handlers": ["bare"], "level": "INFO", "propagate": False},
    },
}


@contextmanager
def _usage_status() -> Iterator[None]:
    """Exit with 2 where uvicorn cannot start, as for any other address that cannot be used."""
    try:
        yield
    except SystemExit as stop:
        raise SystemExit(2 if stop.code else 0) from None


def serve(settings: Settings) -> None:
    # Having drained its requests, uvicorn raises the signal again; ignoring that exits with 0.
    signal.signal(signal.SIGTERM, lambda *_: None)
    with ExitStack() as stack:
        # Workers add up their metrics through files. This must be set before they start.
        if settings.workers > 1 and "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            folder = stack.enter_context(TemporaryDirectory(prefix="ascend-tiling-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        stack.enter_context(_usage_status())
        uvicorn.run(
            "app.web.main:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            http="httptools",
            ws="none",
            access_log=False,
            server_header=False,
            log_config=_LOGGING,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.shutdown_seconds,
        )
