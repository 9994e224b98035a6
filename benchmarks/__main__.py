"""Print every figure. The service's figures need Linux and wrk."""

import os
import platform
import shutil

import click

from benchmarks import core, service

PARTS = ("engines", "scheduler", "reductions", "requests", "batches", "startup")


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--rounds", default=5, show_default=True, help="The best of these is taken.")
@click.option("--seconds", default=2, show_default=True, help="The length of each run of wrk.")
def main(parts: tuple[str, ...], rounds: int, seconds: int) -> None:
    parts = parts or PARTS
    if {"requests", "batches"} & set(parts) and not shutil.which("wrk"):
        raise click.ClickException("wrk is not installed (on Debian: apt-get install wrk)")
    print(f"Python {platform.python_version()}, {os.cpu_count()} {platform.machine()} cores")
    for part in parts:
        if part in ("requests", "batches"):
            getattr(service, part)(rounds, seconds)
        else:
            getattr(service if part == "startup" else core, part)(rounds)


main()
