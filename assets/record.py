"""Plays a short tour of the demo in a pseudo-terminal, and draws each screen as a frame. assets/record starts it."""

import sys
import tempfile
from pathlib import Path

import pyte
from measure import COLUMNS, LINES, Screen, User
from PIL import Image, ImageDraw, ImageFont

DOWN, ESC, SHIFT_TAB = "\x1b[B", "\x1b[27u", "\x1b[Z"
# The keys of each step, and for how many milliseconds its screen stays.
TOUR = [
    ("", 2200),
    *[(DOWN, 700)] * 2,
    *[(letter, 160) for letter in "pg_confi"],
    ("g", 2200),
    ("\t", 900),
    ("c", 1400),
    ("y", 1800),
    (ESC * 4, 500),
    (SHIFT_TAB * 2, 3000),
    (SHIFT_TAB, 3000),
]
WIDTH, HEIGHT, MARGIN = 9, 18, 10
BACKGROUND, TEXT = "#1b1e24", "#d4d8df"
COLOURS = {
    "black": "#4a505c",
    "red": "#ee7480",
    "green": "#8fce8a",
    "brown": "#e8c274",
    "blue": "#6cb0f0",
    "magenta": "#cb8ce6",
    "cyan": "#5cc4cf",
    "white": TEXT,
    "brightblack": "#858c99",
}
FONTS = {is_bold: ImageFont.truetype(f"DejaVuSansMono{'-Bold' * is_bold}.ttf", 15) for is_bold in (False, True)}


def draw(screen: pyte.Screen) -> Image.Image:
    image = Image.new("RGB", (COLUMNS * WIDTH + 2 * MARGIN, LINES * HEIGHT + 2 * MARGIN), BACKGROUND)
    pen = ImageDraw.Draw(image)
    for line in range(LINES):
        for column, cell in screen.buffer[line].items():
            x, y, ink = MARGIN + column * WIDTH, MARGIN + line * HEIGHT, COLOURS.get(cell.fg, TEXT)
            if cell.reverse:
                pen.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), ink)
                ink = BACKGROUND
            if cell.underscore:
                pen.line((x, y + HEIGHT - 2, x + WIDTH - 1, y + HEIGHT - 2), ink)
            pen.text((x, y), cell.data, ink, FONTS[cell.bold])
    return image.quantize(64, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)


def main(petasos: str, output: str) -> None:
    frames = []
    with tempfile.TemporaryDirectory() as home, Screen(User(Path(home)), [petasos, "--demo"]) as terminal:
        for keys, _ in TOUR:
            terminal.press(keys)
            for _, data in terminal.until_quiet(1 if keys else 3):
                terminal.stream.feed(data)
            frames.append(draw(terminal.screen))
    frames[0].save(output, save_all=True, append_images=frames[1:], duration=[it for _, it in TOUR], loop=0)


if __name__ == "__main__":
    main(*sys.argv[1:])
