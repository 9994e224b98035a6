"""Print every figure. The service's figures need Linux and wrk."""

import os
import platform
import shutil
from collections.abc import Callable
from functools import partial

import click

from benchmarks import core, limits, service

PARTS = ("engines", "scheduler", "reductions", "requests", "batches", "startup", "limits")


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--rounds", default=10, show_default=True, help="The best of these is taken.")
@click.option("--seconds", default=1, show_default=True, help="The length of each run of wrk.")
def main(parts: tuple[str, ...], rounds: int, seconds: int) -> None:
    measures: dict[str, Callable[[int], None]] = {
        "engines": core.engines,
        "scheduler": core.scheduler,
        "reductions": core.reductions,
        "requests": partial(service.requests, seconds=seconds),
        "batches": partial(service.batches, seconds=seconds),
        "startup": service.startup,
        "limits": limits.limits,
    }
    if {"requests", "batches"} & set(parts or PARTS) and not shutil.which("wrk"):
        raise click.ClickException("wrk is not installed (on Debian: apt-get install wrk)")
    print(f"Python {platform.python_version()}, {os.cpu_count()} {platform.machine()} cores")
    for part in parts or PARTS:
        measures[part](rounds)


main()
