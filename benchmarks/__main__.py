"""Print every figure. The service's figures need Linux and wrk, and two need the git history."""

import os
import platform
import shutil
from collections.abc import Callable

import click

from benchmarks import core, families, first_release, limits, service, workloads

# These run wrk, and take the length of a run too.
_WITH_WRK: dict[str, Callable[..., None]] = {
    "requests": service.requests,
    "batches": service.batches,
    "families": families.families,
}
_PARTS: dict[str, Callable[..., None]] = {
    "tile": first_release.tile_speed,
    "command": first_release.command_speed,
    **_WITH_WRK,
    "scheduler": core.scheduler,
    "attention": core.attention,
    "searches": core.searches,
    "sweeps": workloads.sweeps,
    "profiles": workloads.profiles,
    "logs": workloads.logs,
    "memory": service.memory,
    "startup": service.startup,
    "limits": limits.limits,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice([*_PARTS]))
@click.option("--rounds", default=10, show_default=True, help="How often each side is measured.")
@click.option("--seconds", default=1, show_default=True, help="The length of each run of wrk.")
def main(parts: tuple[str, ...], rounds: int, seconds: int) -> None:
    if _WITH_WRK.keys() & set(parts or _PARTS) and not shutil.which("wrk"):
        raise click.ClickException("wrk is not installed (on Debian: apt-get install wrk)")
    print(f"Python {platform.python_version()}, {os.cpu_count()} {platform.machine()} cores")
    for part in parts or _PARTS:
        _PARTS[part](*((rounds, seconds) if part in _WITH_WRK else (rounds,)))


main()
