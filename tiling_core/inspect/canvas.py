"""A self-contained SVG that is drawn from the top down."""

import colorsys
import textwrap
from html import escape

_WIDTH, LEFT, _RIGHT = 900, 130, 30
PLOT = _WIDTH - LEFT - _RIGHT
_MARGIN = 24
_INK, _FAINT, IDLE, _ONE_COLOUR, ALARM = "#1f2933", "#616e7c", "#e4e7eb", "#3b76c4", "#c62828"


class Canvas:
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

    def view(self, name: str, top: float) -> None:
        """Name what has been drawn since `top`, so that `picture.svg#name` shows it alone."""
        box = f"0 {top:.0f} {_WIDTH} {self.y - top:.0f}"
        self.parts.append(f'<view id="{name}" viewBox="{box}"/>')

    def document(self, title: str) -> str:
        height = round(self.y + _MARGIN)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
            f'viewBox="0 0 {_WIDTH} {height}" role="img" font-family="sans-serif" font-size="12.5" '
            f'fill="{_INK}">\n<title>{escape(title)}</title>\n'
            f'<rect width="100%" height="100%" fill="#fff"/>\n'
            + "\n".join(self.parts)
            + "\n</svg>\n"
        )


def colour(core: int | None) -> str:
    """Step the hue by the golden ratio, so that neighbouring cores never look alike."""
    if core is None:
        return _ONE_COLOUR
    channels = colorsys.hls_to_rgb((0.6 + 0.618 * core) % 1, 0.48 + 0.12 * (core % 2), 0.55)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
