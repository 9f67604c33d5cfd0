#!/usr/bin/env python3
"""Makes the README's picture: runs the sample in tmux and paints the screen.

    pip install -r scripts/requirements.txt
    scripts/screenshot.py target/release/dagdeck docs/dagdeck.png

It needs tmux and the DejaVu fonts.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

SAMPLE = Path(__file__).resolve().parent.parent / "sample-project"
COLUMNS, ROWS = 116, 30
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, BASELINE, MARGIN = 25, 15, 29, 23, 20
# pyte names some of the sixteen colours in ways that Pillow does not know.
NAMED = {"brown": "#c4a000", "brightbrown": "#fce94f", "green": "#4eb906", "blue": "#3485e4"}


@cache
def font(bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype("DejaVuSansMono-Bold.ttf" if bold else "DejaVuSansMono.ttf", FONT_SIZE)


def colour(name: str, default: str) -> str:
    if name == "default":
        return default
    is_hex = all(digit in "0123456789abcdef" for digit in name)
    return f"#{name}" if is_hex else NAMED.get(name, name.removeprefix("bright"))


def paint(capture: str, columns: int, rows: int, ink: str = "#dddddd", paper: str = "#111111") -> Image.Image:
    """`capture` is what `tmux capture-pane -peN` prints; `ink` and `paper` are the terminal's own colours."""
    screen = pyte.Screen(columns, rows)
    pyte.Stream(screen).feed(capture.removesuffix("\n").replace("\n", "\r\n"))
    paper = colour(screen.buffer[rows - 1][0].bg, paper)
    image = Image.new("RGB", (columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN), paper)
    draw = ImageDraw.Draw(image)
    letters = []
    for row in range(rows):
        for column in range(columns):
            cell = screen.buffer[row][column]
            front, back = colour(cell.fg, ink), colour(cell.bg, paper)
            if cell.reverse:
                front, back = back, front
            x, y = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
            draw.rectangle((x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), back)
            letters.append(((x, y + BASELINE), cell.data, front, font(cell.bold)))
    # After all backgrounds, because a glyph may reach into the next cell.
    for place, text, front, face in letters:
        draw.text(place, text, front, face, anchor="ls")
    return image


class Tmux:
    """A server of its own, with one window."""

    def __init__(self, folder: Path) -> None:
        self.command = ["tmux", "-u", "-f", os.devnull, "-S", str(folder / "tmux")]

    def __call__(self, *words: str) -> str:
        return subprocess.run([*self.command, *words], check=True, capture_output=True, encoding="utf-8").stdout

    def wait_for(self, text: str) -> None:
        limit = time.monotonic() + 60
        while text not in (screen := self("capture-pane", "-p")):
            if time.monotonic() > limit:
                raise SystemExit(f"never saw {text!r} in\n{screen}")
            time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dagdeck", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--theme", default="dark")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        project = shutil.copytree(SAMPLE, folder / "shop", ignore=shutil.ignore_patterns(".dagdeck"))
        settings = ["NO_COLOR=", "DAGDECK_STATE_DIR=", "COLORTERM=truecolor", f"XDG_CONFIG_HOME={folder}"]
        dagdeck = [str(arguments.dagdeck.resolve()), "-C", str(project), "run", "--var", "late_orders=true"]
        tmux = Tmux(folder)
        size = ["-x", str(COLUMNS), "-y", str(ROWS)]
        tmux("new-session", "-d", *size, "env", *settings, f"DAGDECK_THEME={arguments.theme}", *dagdeck)
        try:
            tmux.wait_for("elapsed 7s")
            tmux("send-keys", "/customer", "Enter")
            tmux.wait_for("customer  succeeded")
            image = paint(tmux("capture-pane", "-peN"), COLUMNS, ROWS)
        finally:
            tmux("kill-session")
    image.quantize(256, dither=Image.Dither.NONE).save(arguments.picture, optimize=True)


if __name__ == "__main__":
    main()
