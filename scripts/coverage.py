"""What is covered on each family and what is not, from the declarations and CANN's catalog."""

import textwrap
from collections import defaultdict
from itertools import groupby

from scripts.markdown import table
from tiling_core.declare.operator import Operator
from tiling_core.model.catalog import open_operators
from tiling_core.model.platforms import A2, A3, A5, all_families
from tiling_core.model.wording import listed
from tiling_core.request.registry import all_operators

_MAIN = {A2: "A2", A3: "A3", A5: A5}


def by_family() -> str:
    rows = []
    for family in dict.fromkeys((*_MAIN, *all_families())):
        with_kernel = {name for name, families in open_operators().items() if family in families}
        covered = {op.name for op in all_operators() if family in op.rows}
        if with_kernel or covered:
            label = f"{family} ({_MAIN[family]})" if family in (A2, A3) else family
            counts = (with_kernel, with_kernel & covered, with_kernel - covered)
            rows.append((label, *map(len, counts)))
    return table(("Family", "Have an open kernel", "Covered", "Not covered"), rows)


def by_operator() -> str:
    sections = []
    ordered = sorted(all_operators(), key=lambda op: op.group)
    for group, operators in groupby(ordered, lambda op: op.group):
        rows = [
            (f"`{op.name}`", op.summary, *(_state(op, family) for family in _MAIN), _others(op))
            for op in operators
        ]
        columns = ("Operator", "Computes", *_MAIN.values(), "Also on")
        sections.append(f"### {group.title}\n\n{table(columns, rows)}")
    return "\n".join(sections)


def _state(op: Operator, family: str) -> str:
    if family in op.rows:
        return "**yes**"
    return "closed" if family in op.closed else "not built" if family in op.unbuilt else "-"


def _others(op: Operator) -> str:
    return ", ".join(family for family in op.rows if family not in _MAIN)


def missing() -> str:
    ours, names = {op.name for op in all_operators()}, defaultdict(list)
    for name, families in open_operators().items():
        if name not in ours:
            main = listed((label for family, label in _MAIN.items() if family in families), "and")
            names[main or "other families only, or none"].append(name)
    return "\n".join(
        f"<details><summary>{len(group)} with a kernel on {where}</summary>\n\n"
        f"{textwrap.fill(', '.join(group), 110)}\n\n</details>\n"
        for where, group in sorted(names.items(), key=lambda item: -len(item[1]))
    )
