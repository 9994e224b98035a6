"""Running the service under uvicorn."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI
from uvicorn.config import LOGGING_CONFIG

from app.settings import Settings
from app.web.connection import Connection
from app.web.main import create_app
from app.web.telemetry import MULTIPROCESS_VARIABLE
from tiling_core.model.wording import quote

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


def _clear_metrics(folder: str) -> None:
    """Remove an earlier run's files, which would be added to this run's counts."""
    try:
        if not os.access(folder, os.W_OK) or not Path(folder).is_dir():
            raise NotADirectoryError
        for pattern in ("counter_*.db", "histogram_*.db"):
            for stale in Path(folder).glob(pattern):
                stale.unlink()
    except OSError:
        rule = "a folder that exists and can be written"
        print(
            f"Error: {MULTIPROCESS_VARIABLE} is {quote(folder)}, but must be {rule}",
            file=sys.stderr,
        )
        raise SystemExit(2) from None


def create_worker() -> FastAPI:
    """A worker stops when its supervisor dies, as it would otherwise keep the port for ever."""
    if supervisor := multiprocessing.parent_process():

        def follow() -> None:
            supervisor.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=follow, daemon=True).start()
    return create_app()


def serve(settings: Settings) -> None:
    # Having drained its requests, uvicorn raises the signal again; ignoring that exits with 0.
    signal.signal(signal.SIGTERM, lambda *_: None)
    with ExitStack() as stack:
        stack.enter_context(_usage_status())
        # Workers add up their metrics through files. This must be set before they start.
        if MULTIPROCESS_VARIABLE in os.environ:
            _clear_metrics(os.environ[MULTIPROCESS_VARIABLE])
        elif settings.workers > 1:
            folder = stack.enter_context(TemporaryDirectory(prefix="ascend-tiling-"))
            os.environ[MULTIPROCESS_VARIABLE] = folder
        uvicorn.run(
            "app.web.server:create_worker",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            http=Connection,
            ws="none",
            access_log=False,
            server_header=False,
            log_config=_LOGGING,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.shutdown_seconds,
        )
