"""Rows of small frames, such as real ones and predicted ones, as a picture or as a GIF.

Each row is (frames, channels, height, width), with values from 0 to 255.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rlcourse.files import write_atomically

MOST_COLUMNS = 10
MARGIN, LINE, LABEL = 4, 20, 84  # pixels
FONT = ImageFont.load_default(13)


def save_png(rows: Mapping[str, np.ndarray], captions: Sequence[str], path: Path) -> None:
    """Evenly spaced frames, with each row's name on its left and each column's caption above."""
    chosen = np.linspace(0, len(captions) - 1, min(MOST_COLUMNS, len(captions))).round().astype(int)
    side = 96
    cell = side + MARGIN
    sheet = Image.new("RGB", (LABEL + cell * len(chosen), LINE + cell * len(rows)), "white")
    pen = ImageDraw.Draw(sheet)
    pen.font = FONT
    for column, t in enumerate(chosen):
        pen.text((LABEL + column * cell, 2), captions[t], "black")
    for row, (name, frames) in enumerate(rows.items()):
        pen.text((MARGIN, LINE + row * cell + side // 2), name, "black")
        for column, t in enumerate(chosen):
            sheet.paste(_enlarge(frames[t], side), (LABEL + column * cell, LINE + row * cell))
    with write_atomically(path) as file:
        sheet.save(file, "PNG", optimize=True)


def save_gif(rows: Mapping[str, np.ndarray], captions: Sequence[str], path: Path) -> None:
    """The rows playing side by side."""
    side, sheets = 144, []
    cell = side + MARGIN
    for t, caption in enumerate(captions):
        sheet = Image.new("RGB", (cell * len(rows), side + 2 * LINE), "white")
        pen = ImageDraw.Draw(sheet)
        pen.font = FONT
        pen.text((cell * (len(rows) - 1), LINE + side + 2), caption, "black")
        for column, (name, frames) in enumerate(rows.items()):
            pen.text((column * cell, 2), name, "black")
            sheet.paste(_enlarge(frames[t], side), (column * cell, LINE))
        sheets.append(sheet.quantize(32, Image.Quantize.FASTOCTREE))
    with write_atomically(path) as file:
        sheets[0].save(file, "GIF", save_all=True, append_images=sheets[1:], duration=150, loop=0)


def _enlarge(frame: np.ndarray, side: int) -> Image.Image:
    pixels = np.moveaxis(frame, 0, 2).clip(0, 255).astype(np.uint8)
    image = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., -1])
    return image.resize((side, side), Image.Resampling.NEAREST)
