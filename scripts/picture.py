#!/usr/bin/env python3
"""Runs `sonde view` in tmux, presses keys, and draws what is on the screen as an SVG picture.

scripts/picture.py DATABASE --keys 2 -o docs/viewer.svg
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

CELL_WIDTH, CELL_HEIGHT, MARGIN = 8, 17, 12
FOREGROUND, BACKGROUND = "#dcdfe4", "#1b1e24"
BASIC_COLOURS = ["#1b1e24", "#f07178", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", "#dcdfe4"]
# Fonts leave gaps between these, so they are drawn as shapes: left, top, width and height within a cell.
SHAPES = {
    **{glyph: (0.0, 0.0, (8 - index) / 8, 1.0) for index, glyph in enumerate("█▉▊▋▌▍▎▏")},
    **{glyph: (0.0, (7 - index) / 8, 1.0, (index + 1) / 8) for index, glyph in enumerate("▁▂▃▄▅▆▇")},
    "│": (0.5, 0.0, 1 / CELL_WIDTH, 1.0),
    "─": (0.0, 8 / CELL_HEIGHT, 1.0, 1 / CELL_HEIGHT),
}


@dataclass(frozen=True)
class Look:
    foreground: str = FOREGROUND
    background: str = BACKGROUND
    bold: bool = False
    dim: bool = False
    reverse: bool = False


def palette(index: int) -> str:
    if index < 16:
        return BASIC_COLOURS[index % 8]
    if index >= 232:
        return "#" + f"{8 + 10 * (index - 232):02x}" * 3
    levels = ((index - 16) // 36, (index - 16) // 6 % 6, (index - 16) % 6)
    return "#" + "".join(f"{55 + 40 * level if level else 0:02x}" for level in levels)


def changed(look: Look, parameters: str) -> Look:
    codes = iter(int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code in (38, 48):
            next(codes)
            colour = palette(next(codes))
        else:
            colour = palette(code % 10) if code % 10 < 8 else FOREGROUND if code < 40 else BACKGROUND
        if code == 0:
            look = Look()
        elif 30 <= code < 40:
            look = replace(look, foreground=colour)
        elif 40 <= code < 50:
            look = replace(look, background=colour)
        else:
            look = replace(
                look,
                bold=look.bold or code == 1,
                dim=look.dim or code == 2,
                reverse=look.reverse or code == 7,
            )
    return look


def runs(screen: str) -> Iterator[tuple[int, int, str, Look]]:
    """The row, column, text and look of each piece of a screen with escape sequences."""
    look = Look()
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for index, piece in enumerate(re.split(r"\x1b\[([0-9;]*)m", line)):
            if index % 2:
                look = changed(look, piece)
            elif piece:
                yield row, column, piece, look
                column += len(piece)


def rectangle(column: float, row: float, width: float, height: float, paint: str) -> str:
    return (
        f'<rect x="{column * CELL_WIDTH:g}" y="{row * CELL_HEIGHT:g}" '
        f'width="{width * CELL_WIDTH:g}" height="{height * CELL_HEIGHT:g}" {paint}/>'
    )


def draw(row: int, column: int, text: str, look: Look) -> Iterator[str]:
    ink, paper = (look.background, look.foreground) if look.reverse else (look.foreground, look.background)
    if paper != BACKGROUND:
        yield rectangle(column, row, len(text), 1, f'fill="{paper}"')
    paint = f'fill="{ink}"' + (' opacity=".6"' if look.dim else "")
    for kind, group in groupby(text, lambda glyph: glyph if glyph in SHAPES or glyph == " " else "word"):
        piece = "".join(group)
        if kind in SHAPES:
            left, top, width, height = SHAPES[kind]
            for start, count in [(0, len(piece))] if width == 1 else [(at, 1) for at in range(len(piece))]:
                yield rectangle(column + start + left, row + top, width * count, height, paint)
        elif kind == "word":
            weight = ' font-weight="bold"' if look.bold else ""
            yield (
                f'<text x="{column * CELL_WIDTH}" y="{(row + 1) * CELL_HEIGHT - 4}" '
                f'textLength="{len(piece) * CELL_WIDTH}" {paint}{weight}>{escape(piece)}</text>'
            )
        column += len(piece)


def picture(screen: str, columns: int, rows: int) -> str:
    width, height = columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}">',
        f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" shape-rendering="crispEdges" font-size="13.3" '
        'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace">',
        *("".join(draw(*run)) for run in runs(screen)),
        "</g></svg>",
    ]
    return "".join(line + "\n" for line in lines if line)


def capture(command: list[str], keys: list[str], columns: int, rows: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:

        def tmux(*arguments: str) -> str:
            words = ["tmux", "-u", "-f", os.devnull, "-S", f"{scratch}/socket", *arguments]
            return subprocess.run(words, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

        def settled() -> str:
            screens = ["", " "]
            for _ in range(100):
                time.sleep(0.3)
                screens.append(tmux("capture-pane", "-p", "-e", "-N"))
                if screens[-1] == screens[-2] == screens[-3] and screens[-1].strip():
                    break
            return screens[-1]

        environment = ["env", "-u", "NO_COLOR", "TERM=tmux-256color", "LC_ALL=C.UTF-8"]
        size = ["-x", str(columns), "-y", str(rows)]
        tmux("new-session", "-d", *size, *environment, *command, ";", "set", "remain-on-exit", "on")
        try:
            screen = settled()
            for key in keys:
                tmux("send-keys", key)
                screen = settled()
            if tmux("display-message", "-p", "#{pane_dead}").strip() == "1":
                sys.exit(f"the viewer has ended; try: {' '.join(command)}")
            return screen
        finally:
            tmux("kill-server")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("database")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--keys", nargs="*", default=[], help="as tmux names them: 2 Down Enter")
    parser.add_argument("--columns", type=int, default=140)
    parser.add_argument("--rows", type=int, default=30)
    parser.add_argument("--sonde", default=str(Path(__file__).resolve().parents[1] / "build/bin/sonde"))
    options = parser.parse_args()
    screen = capture([options.sonde, "view", options.database], options.keys, options.columns, options.rows)
    options.output.write_text(picture(screen, options.columns, options.rows), encoding="utf-8")


if __name__ == "__main__":
    main()
