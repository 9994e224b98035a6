"""An explanation as a self-contained SVG: the load on each core, and a grid of blocks."""

import colorsys
import textwrap
from collections import defaultdict
from html import escape

from tiling_core.declare.grid import Grid, sample
from tiling_core.inspect.explain import Explanation, headline, loads_of

_WIDTH, _LEFT, _RIGHT = 900, 130, 30
_PLOT = _WIDTH - _LEFT - _RIGHT
_MARGIN = 24
_BARS_HEIGHT, _GRID_HEIGHT = 130, 400
_INK, _FAINT, _IDLE, _ONE_COLOUR, _ALARM = "#1f2933", "#616e7c", "#e4e7eb", "#3b76c4", "#c62828"


class _Canvas:
    """Shapes are added from the top down; `y` is where the next one starts."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.y = 8.0

    def text(self, x: float, y: float, words: object, style: str = "") -> None:
        self.parts.append(f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(str(words))}</text>')

    def label(self, x: float, y: float, words: object, anchor: str) -> None:
        self.text(x, y, words, f'text-anchor="{anchor}" font-size="11" fill="{_FAINT}"')

    def paragraph(self, words: str, style: str = "", height: int = 18) -> None:
        for line in textwrap.wrap(words, 118):
            self.y += height
            self.text(_MARGIN, self.y, line, style)

    def box(
        self, x: float, y: float, width: float, height: float, fill: str, tip: str = ""
    ) -> None:
        place = f'x="{x:.2f}" y="{y:.2f}" width="{width:.2f}" height="{height:.2f}" fill="{fill}"'
        title = f"<title>{escape(tip)}</title>" if tip else ""
        self.parts.append(f"<rect {place}>{title}</rect>")


def as_svg(title: str, explanation: Explanation, grid: Grid | None) -> str:
    canvas = _Canvas()
    canvas.paragraph(title, 'font-size="18" font-weight="bold"', 26)
    canvas.paragraph(headline(explanation), 'font-size="14"', 22)
    if explanation["cores"] or not grid:
        _draw_loads(canvas, explanation, by_colour=grid is not None)
    if grid and grid.rows:
        _draw_grid(canvas, grid)
    canvas.y += 6
    for number, step in enumerate(explanation["steps"], 1):
        canvas.y += 3
        canvas.paragraph(f"{number}. {step}", height=17)
    for warning in explanation["warnings"]:
        canvas.y += 3
        canvas.paragraph(f"Warning ({warning['code']}): {warning['message']}", f'fill="{_ALARM}"')
    height = round(canvas.y + _MARGIN)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" role="img" font-family="sans-serif" font-size="12.5" '
        f'fill="{_INK}">\n<title>{escape(title)}</title>\n'
        f'<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(canvas.parts) + "\n</svg>\n"
    )


def _colour(core: int | None) -> str:
    """Step the hue by the golden ratio, so that neighbouring cores never look alike."""
    if core is None:
        return _ONE_COLOUR
    channels = colorsys.hls_to_rgb((0.6 + 0.618 * core) % 1, 0.48 + 0.12 * (core % 2), 0.55)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def _draw_loads(canvas: _Canvas, explanation: Explanation, by_colour: bool) -> None:
    loads, unit = loads_of(explanation), explanation["unit"]
    top, largest = canvas.y + 22, max(loads)
    base, pitch = top + _BARS_HEIGHT, min(_PLOT / len(loads), 60)
    width = pitch * (0.84 if pitch > 4 else 1)
    for core, load in enumerate(loads):
        x, height = _LEFT + core * pitch, max(_BARS_HEIGHT * load / (largest or 1), 1.5)
        if load:
            fill = _colour(core if by_colour else None)
            canvas.box(x, base - height, width, height, fill, f"core {core}: {load} {unit}")
        else:
            canvas.box(x, top, width, _BARS_HEIGHT, _IDLE, f"core {core}: idle")
    every = next(step for step in (1, 2, 4, 8, 16, 32, 64) if step * pitch >= 22 + step / 4)
    for core in range(0, len(loads), every):
        canvas.label(_LEFT + core * pitch + width / 2, base + 14, core, "middle")
    canvas.label(_LEFT - 8, top + 9, largest if largest < 10**15 else f"{largest:.3e}", "end")
    canvas.label(_LEFT - 8, top + 23, unit, "end")
    canvas.label(_LEFT - 8, base, 0, "end")
    canvas.label(_LEFT - 8, base + 14, "core", "end")
    canvas.y = base + 24
    if idle := loads.count(0):
        canvas.box(_LEFT, canvas.y, 12, 12, _IDLE)
        canvas.label(_LEFT + 18, canvas.y + 10, f"idle: {idle} of {len(loads)}", "start")
        canvas.y += 16


def _draw_grid(canvas: _Canvas, grid: Grid) -> None:
    shown = (
        f"{len(grid.rows)} of {grid.total_rows} rows shown"
        if grid.total_rows > len(grid.rows)
        else ""
    )
    canvas.paragraph("; ".join(filter(None, (grid.caption, shown))), 'font-size="14"', 26)
    top, pitch = canvas.y + 12, min(_GRID_HEIGHT / len(grid.rows), 16)
    column, height = _PLOT / max(grid.columns, 1), pitch * len(grid.rows)
    canvas.box(_LEFT, top, _PLOT, height, "#f5f7fa")
    # One path for each core keeps the file small however many runs there are.
    paths = defaultdict(list)
    for index, row in enumerate(grid.rows):
        y = top + index * pitch
        for first, end, core in row.runs:
            width = max((end - first) * column, 0.5)
            paths[_colour(core)].append(
                f"M{_LEFT + first * column:.1f} {y:.2f}h{width:.1f}v{pitch:.2f}h{-width:.1f}z"
            )
        if row.split:
            paths[_ALARM].append(_marker(_LEFT + _PLOT + 4, y + pitch / 2))
    canvas.parts += (f'<path fill="{fill}" d="{"".join(d)}"/>' for fill, d in paths.items())
    lines = [
        f"M{_LEFT + n * column:.1f} {top:.1f}v{height:.1f}"
        for n in range(grid.columns * (column >= 5))
    ]
    lines += [
        f"M{_LEFT} {top + n * pitch:.1f}h{_PLOT}" for n in range(len(grid.rows) * (pitch >= 5))
    ]
    canvas.parts.append(f'<path stroke="#fff" stroke-width="0.8" d="{"".join(lines)}"/>')
    for index in sample(
        len(grid.rows), max(int(height // 32), 2) if pitch < 14 else len(grid.rows)
    ):
        canvas.label(_LEFT - 8, top + (index + 0.5) * pitch + 4, grid.rows[index].label, "end")
    canvas.y = top + height + 14
    canvas.label(_LEFT, canvas.y, f"{grid.column} 0", "start")
    canvas.label(_LEFT + _PLOT, canvas.y, max(grid.columns - 1, 0), "end")
    if any(row.split for row in grid.rows):
        canvas.parts.append(f'<path fill="{_ALARM}" d="{_marker(_LEFT + 240, canvas.y - 4)}"/>')
        canvas.label(
            _LEFT + 252, canvas.y, "a row that is split across cores, then merged", "start"
        )
    canvas.y += 6


def _marker(x: float, y: float) -> str:
    return f"M{x:.1f} {y:.1f}l7 -3.5v7z"
