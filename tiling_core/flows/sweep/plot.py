"""A sweep as an SVG: block dim and balance along the last variable, coloured by key."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby

from tiling_core.declare.grid import sample
from tiling_core.flows.sweep.plan import Sweep
from tiling_core.flows.sweep.walk import Walk, walk
from tiling_core.flows.tabular import printable
from tiling_core.inspect.canvas import ALARM, IDLE, LEFT, PLOT, Canvas, colour
from tiling_core.inspect.explain import balance_of, shares_of
from tiling_core.model.errors import TilingError
from tiling_core.model.wording import counted, listed

MAX_PANELS = 48

_HEIGHT = 70
_MARK = 3
_TICKS = 7
_LEGEND_KEYS = 24
_PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#6b4c9a", "#8c6d31", "#444")

# Where to draw: a column of the plot, and a figure.
_Marks = set[tuple[int, int]]


@dataclass
class _Panel:
    """What one walk leaves to be drawn. It is bounded by the pixels, however many the points."""

    values: Sequence[int]
    columns: int
    block_dims: dict[int | None, _Marks] = field(default_factory=lambda: defaultdict(set))
    balances: dict[int | None, _Marks] = field(default_factory=lambda: defaultdict(set))
    refused: _Marks = field(default_factory=set)
    codes: set[str] = field(default_factory=set)


def as_svg(sweep: Sweep) -> str:
    canvas, walks = Canvas(), walk(sweep)
    for each in walks[:MAX_PANELS]:
        _draw_panel(canvas, each, _collect(sweep, each))
    if len(walks) > MAX_PANELS:
        canvas.paragraph(f"The first {MAX_PANELS} of {len(walks)} results are drawn.", height=26)
    return canvas.document("Block dim and balance over a sweep")


def _collect(sweep: Sweep, each: Walk) -> _Panel:
    names = each.launch.variables
    values = sweep.variables[names[-1]] if names else [0]
    panel = _Panel(values, min(len(values), PLOT))
    for index, (_, outcome) in enumerate(each.outcomes):
        column = index % len(values) * panel.columns // len(values)
        if isinstance(outcome, TilingError):
            panel.refused.add((column, 0))
            panel.codes.add(outcome.code)
            continue
        key = outcome.launch.key[0] if outcome.launch.key else None
        panel.block_dims[key].add((column, outcome.launch.block_dim or 0))
        if (balance := balance_of(outcome, shares_of(outcome))) is not None:
            panel.balances[key].add((column, round(min(balance, 1) * _HEIGHT)))
    return panel


def _draw_panel(canvas: Canvas, each: Walk, panel: _Panel) -> None:
    launch, names = each.launch, each.launch.variables
    prefix = "" if launch.id == launch.op.name else f"{printable(str(launch.id))}: "
    title = f"{prefix}{launch.op.name} on {each.target.label}"
    canvas.paragraph(title, 'font-size="15" font-weight="bold"', 30)
    if not panel.block_dims:
        canvas.paragraph(f"Every point is refused: {listed(sorted(panel.codes), 'and')}.")
        return
    if names[:-1]:
        canvas.paragraph(f"Every value of {listed(names[:-1], 'and')} is drawn.")
    keys = sorted(panel.block_dims, key=lambda key: key or 0)
    fills = dict(zip(keys, chain(_PALETTE, map(colour, range(len(keys)))), strict=False))
    most = max(figure for marks in panel.block_dims.values() for _, figure in marks) or 1
    _draw_frame(canvas, "block dim", most)
    for key, marks in panel.block_dims.items():
        _draw_marks(canvas, panel, marks, fills[key], most)
    _draw_marks(canvas, panel, panel.refused, ALARM, most)
    if panel.balances:
        _draw_frame(canvas, "balance", 1)
        for key, marks in panel.balances.items():
            _draw_marks(canvas, panel, marks, fills[key], _HEIGHT)
    if names:
        _draw_axis(canvas, names[-1], panel.values)
    entries = [("no key" if key is None else f"key {key}", fills[key]) for key in keys]
    _draw_legend(canvas, entries, [(f"refused: {code}", ALARM) for code in sorted(panel.codes)])


def _draw_frame(canvas: Canvas, name: str, most: int) -> None:
    top = canvas.y + 14
    canvas.y = top + _HEIGHT
    canvas.box(LEFT, top - _MARK, PLOT, _HEIGHT + 2 * _MARK, "#f5f7fa")
    canvas.label(LEFT - 8, top + 4, most, "end")
    canvas.label(LEFT - 8, top + _HEIGHT / 2 + 4, name, "end")
    canvas.label(LEFT - 8, canvas.y + 4, 0, "end")


def _draw_marks(canvas: Canvas, panel: _Panel, marks: _Marks, fill: str, most: int) -> None:
    pitch, shapes = PLOT / panel.columns, []
    for figure, first, count in _runs(marks):
        width = max(count * pitch, _MARK)
        x, y = LEFT + first * pitch, canvas.y - _HEIGHT * figure / most - _MARK / 2
        shapes.append(f"M{x:.1f} {y:.1f}h{width:.1f}v{_MARK}h{-width:.1f}z")
    if shapes:
        canvas.parts.append(f'<path fill="{fill}" d="{"".join(shapes)}"/>')


def _runs(marks: _Marks) -> Iterator[tuple[int, int, int]]:
    """Join neighbours of one height: give each run's figure, first column and length."""
    ordered = enumerate(sorted(marks, key=lambda mark: mark[::-1]))
    for (figure, _), run in groupby(ordered, lambda item: (item[1][1], item[1][0] - item[0])):
        columns = [column for _, (column, _) in run]
        yield figure, columns[0], len(columns)


def _draw_axis(canvas: Canvas, name: str, values: Sequence[int]) -> None:
    canvas.y += 20
    canvas.label(LEFT - 24, canvas.y, name, "end")
    for index in sample(len(values), _TICKS if len(values) > 2 * _TICKS else len(values)):
        x = LEFT + (index + 0.5) * PLOT / len(values)
        canvas.box(x - 0.5, canvas.y - 17, 1, 5, IDLE)
        canvas.label(x, canvas.y, values[index], "middle")


def _draw_legend(
    canvas: Canvas, keys: list[tuple[str, str]], refusals: list[tuple[str, str]]
) -> None:
    more = len(keys) - _LEGEND_KEYS
    rest = [(f"and {counted(more, 'other key')}", "none")] if more > 0 else []
    x, canvas.y = LEFT, canvas.y + 22
    for words, fill in (*keys[:_LEGEND_KEYS], *rest, *refusals):
        width = 32 + 7 * len(words)
        if x + width > LEFT + PLOT:
            x, canvas.y = LEFT, canvas.y + 18
        canvas.box(x, canvas.y - 10, 12, 12, fill)
        canvas.label(x + 17, canvas.y, words, "start")
        x += width
