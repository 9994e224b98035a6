"""An explanation as a self-contained SVG: the load on each core, and a grid of blocks."""

from collections import defaultdict
from collections.abc import Sequence

from tiling_core.declare.grid import Grid, sample
from tiling_core.inspect.canvas import ALARM, IDLE, LEFT, PLOT, Canvas, colour
from tiling_core.inspect.explain import Explanation, headline, loads_of

_BARS_HEIGHT, _GRID_HEIGHT = 130, 400


def as_svg(
    title: str, explanation: Explanation, grid: Grid | None, request: Sequence[str] = ()
) -> str:
    canvas = Canvas()
    canvas.paragraph(title, 'font-size="18" font-weight="bold"', 26)
    for line in request:
        canvas.paragraph(line, 'font-family="monospace" font-size="11.5"', 16)
    canvas.paragraph(headline(explanation), 'font-size="14"', 26)
    if explanation["cores"] or not grid:
        _draw_loads(canvas, explanation, by_colour=grid is not None)
    if grid and grid.rows:
        top = canvas.y
        _draw_grid(canvas, grid)
        canvas.view("grid", top)
    canvas.y += 6
    for number, step in enumerate(explanation["steps"], 1):
        canvas.y += 3
        canvas.paragraph(f"{number}. {step}", height=17)
    for warning in explanation["warnings"]:
        canvas.y += 3
        canvas.paragraph(f"Warning ({warning['code']}): {warning['message']}", f'fill="{ALARM}"')
    return canvas.document(title)


def _draw_loads(canvas: Canvas, explanation: Explanation, by_colour: bool) -> None:
    loads, unit = loads_of(explanation), explanation["unit"]
    top, largest = canvas.y + 22, max(loads)
    base, pitch = top + _BARS_HEIGHT, min(PLOT / len(loads), 60)
    width = pitch * (0.84 if pitch > 4 else 1)
    for core, load in enumerate(loads):
        x, height = LEFT + core * pitch, max(_BARS_HEIGHT * load / (largest or 1), 1.5)
        if load:
            fill = colour(core if by_colour else None)
            canvas.box(x, base - height, width, height, fill, f"core {core}: {load} {unit}")
        else:
            canvas.box(x, top, width, _BARS_HEIGHT, IDLE, f"core {core}: idle")
    every = next(step for step in (1, 2, 4, 8, 16, 32, 64) if step * pitch >= 22 + step / 4)
    for core in range(0, len(loads), every):
        canvas.label(LEFT + core * pitch + width / 2, base + 14, core, "middle")
    canvas.label(LEFT - 8, top + 9, largest if largest < 10**15 else f"{largest:.3e}", "end")
    canvas.label(LEFT - 8, top + 23, unit, "end")
    canvas.label(LEFT - 8, base, 0, "end")
    canvas.label(LEFT - 8, base + 14, "core", "end")
    canvas.y = base + 24
    if idle := loads.count(0):
        canvas.box(LEFT, canvas.y, 12, 12, IDLE)
        canvas.label(LEFT + 18, canvas.y + 10, f"idle: {idle} of {len(loads)}", "start")
        canvas.y += 16


def _draw_grid(canvas: Canvas, grid: Grid) -> None:
    shown = (
        f"{len(grid.rows)} of {grid.total_rows} rows shown"
        if grid.total_rows > len(grid.rows)
        else ""
    )
    canvas.paragraph("; ".join(filter(None, (grid.caption, shown))), 'font-size="14"', 26)
    top, pitch = canvas.y + 12, min(_GRID_HEIGHT / len(grid.rows), 16)
    column, height = PLOT / max(grid.columns, 1), pitch * len(grid.rows)
    canvas.box(LEFT, top, PLOT, height, "#f5f7fa")
    # One path for each core keeps the file small however many runs there are.
    paths = defaultdict(list)
    for index, row in enumerate(grid.rows):
        y = top + index * pitch
        for first, end, core in row.runs:
            width = max((end - first) * column, 0.5)
            paths[colour(core)].append(
                f"M{LEFT + first * column:.1f} {y:.2f}h{width:.1f}v{pitch:.2f}h{-width:.1f}z"
            )
        if row.split:
            paths[ALARM].append(_marker(LEFT + PLOT + 4, y + pitch / 2))
    canvas.parts += (f'<path fill="{fill}" d="{"".join(d)}"/>' for fill, d in paths.items())
    lines = [
        f"M{LEFT + n * column:.1f} {top:.1f}v{height:.1f}"
        for n in range(grid.columns * (column >= 5))
    ]
    lines += [f"M{LEFT} {top + n * pitch:.1f}h{PLOT}" for n in range(len(grid.rows) * (pitch >= 5))]
    canvas.parts.append(f'<path stroke="#fff" stroke-width="0.8" d="{"".join(lines)}"/>')
    for index in sample(
        len(grid.rows), max(int(height // 32), 2) if pitch < 14 else len(grid.rows)
    ):
        canvas.label(LEFT - 8, top + (index + 0.5) * pitch + 4, grid.rows[index].label, "end")
    canvas.y = top + height + 14
    canvas.label(LEFT, canvas.y, f"{grid.column} 0", "start")
    canvas.label(LEFT + PLOT, canvas.y, max(grid.columns - 1, 0), "end")
    if any(row.split for row in grid.rows):
        canvas.parts.append(f'<path fill="{ALARM}" d="{_marker(LEFT + 240, canvas.y - 4)}"/>')
        canvas.label(LEFT + 252, canvas.y, "a row that is split across cores, then merged", "start")
    canvas.y += 6


def _marker(x: float, y: float) -> str:
    return f"M{x:.1f} {y:.1f}l7 -3.5v7z"
