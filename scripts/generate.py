"""Rewrite the files that derive from the code: `python -m scripts.generate`."""

import json
import re
from pathlib import Path

from app import ENV_PREFIX, operations
from app.openapi import document
from app.problems import PROBLEMS
from app.profiles import profile_reply
from app.schemas import ExplainOptions
from app.settings import Settings
from scripts import coverage
from scripts.markdown import table
from tiling_core import sweep
from tiling_core.flows.sweep.tables import as_text
from tiling_core.model.hazards import COMMON_HAZARDS, Hazard
from tiling_core.request.registry import all_operators, find_operator

ROOT = Path(__file__).parent.parent
_SHOWN_LAUNCHES = ("input norm", "attention")


def _warnings() -> str:
    users: dict[Hazard, list[str]] = {hazard: [] for hazard in COMMON_HAZARDS}
    for op in all_operators():
        for hazard in op.hazards:
            users.setdefault(hazard, []).append(op.name)
    rows = (
        (f"`{hazard.code}`", hazard.meaning, _sources(hazard, names))
        for hazard, names in sorted(users.items())
    )
    return table(("Code", "Meaning", "From"), rows)


def _sources(hazard: Hazard, names: list[str]) -> str:
    return "many operators" if hazard in COMMON_HAZARDS or len(names) > 5 else ", ".join(names)


def _errors() -> str:
    rows = ((status.value, f"`{code}`", title) for code, (status, title) in PROBLEMS.items())
    return table(("Status", "`code`", "Title"), rows)


def _settings() -> str:
    rows = (
        (f"`{ENV_PREFIX}{name.upper()}`", field.default or "none", field.description)
        for name, field in Settings.model_fields.items()
    )
    return table(("Variable", "Default", "Sets"), rows)


def _picture() -> str:
    op = find_operator("FlashAttnMetadata")
    body = json.dumps(next(e for title, e in op.examples.items() if "decode" in title)).encode()
    return operations.explain(op, body, ExplainOptions(format="svg")).body.decode()


def _sweep() -> str:
    body = json.loads((ROOT / "examples/qwen3-8b-decode.json").read_bytes())
    body["launches"] = [each for each in body["launches"] if each["id"] in _SHOWN_LAUNCHES]
    return f"```text\n{as_text(sweep(**body))}```\n"


def _profile() -> str:
    recording = (ROOT / "examples/kernel_details.csv").read_bytes()
    return f"```text\n{profile_reply(recording, 'Ascend910B4', 'text').body.decode()}```\n"


def _with_tables(path: str, **tables: str) -> str:
    """Refill each part of a page that lies between <!-- generated: name --> and <!-- end -->."""
    marked = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page = (ROOT / path).read_text(encoding="utf-8")
    return marked.sub(lambda match: f"{match[1]}\n{tables[match[2]]}\n{match[3]}", page)


def generated_files() -> dict[str, str]:
    return {
        "openapi/openapi.json": json.dumps(document(each_operator=False), indent=1) + "\n",
        "README.md": _with_tables("README.md", sweep=_sweep()),
        "docs/operators.md": _with_tables(
            "docs/operators.md",
            families=coverage.by_family(),
            operators=coverage.by_operator(),
            missing=coverage.missing(),
        ),
        "docs/errors.md": _with_tables("docs/errors.md", errors=_errors(), warnings=_warnings()),
        "docs/deploy.md": _with_tables("docs/deploy.md", settings=_settings()),
        "docs/profiles.md": _with_tables("docs/profiles.md", example=_profile()),
        "docs/schedule.svg": _picture(),
    }


if __name__ == "__main__":
    for name, text in generated_files().items():
        (ROOT / name).write_text(text, encoding="utf-8")
