#!/usr/bin/env python3
"""Draws a terminal's text as SVG, for the README: `tmux capture-pane -e -p | chat_picture.py`."""

import re
import sys
from html import escape

CODE = re.compile(r"\x1b\[([\d;]*)m")
COLOURS = {31: "#ff7b72", 32: "#7ee787", 33: "#e3b341", 34: "#79c0ff", 35: "#d2a8ff", 36: "#76e3ea"}
TEXT, FAINT, BACKGROUND = "#e6edf3", "#8b949e", "#0d1117"
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.5, 19, 16


def styled(row: str, codes: set[int]) -> str:
    """One row as spans. `codes` holds the styles in force, which carry over from row to row."""
    spans = []
    for place, piece in enumerate(CODE.split(row)):
        if place % 2 == 0:
            plain = FAINT if 2 in codes else TEXT
            colour = next((COLOURS[code] for code in codes if code in COLOURS), plain)
            weight = ' font-weight="bold"' if 1 in codes else ""
            spans.append(f'<tspan fill="{colour}"{weight}>{escape(piece)}</tspan>' if piece else "")
            continue
        for code in map(int, (piece or "0").split(";")):
            if code == 0:
                codes.clear()
            elif 30 <= code <= 39:
                codes -= COLOURS.keys()
            codes.add(code)
    return "".join(spans)


def main() -> None:
    rows = sys.stdin.read().rstrip().splitlines()
    columns = max(len(CODE.sub("", row).rstrip()) for row in rows)
    width, height = round(columns * CELL_WIDTH) + 2 * MARGIN, len(rows) * CELL_HEIGHT + 2 * MARGIN
    font = 'font-family="ui-monospace, Menlo, DejaVu Sans Mono, monospace" font-size="14"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" {font}>')
    print(f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>')
    codes: set[int] = set()
    for number, row in enumerate(rows, 1):
        baseline = MARGIN + number * CELL_HEIGHT - 5
        print(f'<text x="{MARGIN}" y="{baseline}" xml:space="preserve">{styled(row, codes)}</text>')
    print("</svg>")


if __name__ == "__main__":
    main()
