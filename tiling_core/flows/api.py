"""The Python entry points for whole workloads. Each loads its flow when it is first called."""

import io
from typing import Any

from tiling_core.model.errors import refuse
from tiling_core.model.wording import quote
from tiling_core.request.form import check_string


def sweep(**body: object) -> dict[str, Any]:
    """Tile every point of a range of shapes and summarise them, as `POST /sweep` does.

    The arguments are that route's `platforms`, `vars` and `launches`, with no limit on the points.
    """
    from tiling_core.flows.sweep.plan import read_sweep
    from tiling_core.flows.sweep.summary import summarise

    return summarise(read_sweep(body))


def profile(text: str, platform: str | None = None) -> dict[str, Any]:
    """Tile each distinct launch in a profiler's kernel_details.csv, as `POST /profile` does.

    `text` is the file's content. Without `platform`, the refusal lists the parts that fit it.
    """
    from tiling_core.flows.profile.report import report_on

    check_profile_arguments(text, platform)
    return report_on(io.StringIO(text.removeprefix("\ufeff"), newline=""), platform)


def check_profile_arguments(text: object, platform: object) -> None:
    if not isinstance(text, str):
        raise refuse("", f"text is {quote(text)}, but must be the file's content, as a string")
    if platform is not None:
        check_string(platform, "/platform")
