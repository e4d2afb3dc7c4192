"""A game as an animated GIF, with the players and the result under the board."""

import io
import math
from importlib.metadata import distribution

from PIL import Image, ImageDraw, ImageFont

from tron_agents import Replay
from tron_app._viewer import outcome
from tron_env import Position
from tron_env._core.position import drawing_of
from tron_env._util.drawing import BACKGROUND, SEAT_COLOURS

_MAX_FRAMES = 300
_FRAME_MS = 80
_LAST_FRAME_MS = 3000
_FONT = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"  # Pillow's own font has only Latin letters.
_FONT_SIZE = 14
_LINE_HEIGHT = 22
_MARGIN = 8
_MIN_WIDTH = 480
_INK = "#e7eaf0"
_ALARM = "#ff5252"
_MARK_RADIUS = 0.6  # in the drawing's units
_COLOURS = 64


def animation(replay: Replay) -> bytes:
    """A long game shows every few steps, and always the last."""
    positions = list(replay.positions())
    endings = [
        ending
        for before, step, now in zip(positions, replay.moves, positions[1:], strict=False)
        for ending in outcome.endings(replay, before, step, now)
    ]
    headline = outcome.headline(replay, replay.end) or "The game is unfinished."
    summary = [headline, *(ending.text for ending in endings)]
    font = ImageFont.truetype(str(distribution("matplotlib").locate_file(_FONT)), _FONT_SIZE)
    stride = math.ceil(len(positions) / _MAX_FRAMES)
    earlier = positions[::-stride][:0:-1]
    blank = [""] * len(summary)
    frames = [_frame(replay, now, font, blank, []) for now in earlier]
    frames.append(_frame(replay, replay.end, font, summary, endings))
    data = io.BytesIO()
    frames[0].save(
        data,
        "GIF",
        save_all=True,
        append_images=frames[1:],
        duration=[_FRAME_MS] * len(earlier) + [_LAST_FRAME_MS],
        loop=0,
        comment=" ".join(summary).encode(errors="replace"),
    )
    return data.getvalue()


def _frame(
    replay: Replay,
    position: Position,
    font: ImageFont.FreeTypeFont,
    summary: list[str],
    endings: list[outcome.Ending],
) -> Image.Image:
    board = _board(position, endings)
    lines = [
        (f"■ {outcome.seat_name(replay, seat)}", result or "", SEAT_COLOURS[seat])
        for seat, result in enumerate(outcome.results(position))
    ]
    lines += [(text, "", _INK) for text in summary]
    width = max(board.width, _MIN_WIDTH)
    height = board.height + len(lines) * _LINE_HEIGHT + 2 * _MARGIN
    image = Image.new("RGB", (width, height), BACKGROUND)
    image.paste(board, ((width - board.width) // 2, 0))
    pen = ImageDraw.Draw(image)
    for row, (text, result, colour) in enumerate(lines):
        y = board.height + _MARGIN + row * _LINE_HEIGHT
        room = width - 3 * _MARGIN - font.getlength(result)
        pen.text((_MARGIN, y), _shortened(text, font, room), colour, font)
        pen.text((width - _MARGIN, y), result, colour, font, anchor="ra")
    return image.quantize(_COLOURS, Image.Quantize.FASTOCTREE)


def _board(position: Position, endings: list[outcome.Ending]) -> Image.Image:
    drawing = drawing_of(position)
    board = Image.fromarray(drawing.pixels())
    scale = board.width / drawing.width
    for x, y in filter(None, (ending.point for ending in endings)):
        centre = x * scale, y * scale
        ImageDraw.Draw(board).circle(centre, _MARK_RADIUS * scale, outline=_ALARM, width=3)
    return board


def _shortened(text: str, font: ImageFont.FreeTypeFont, room: float) -> str:
    """On one line, and at most `room` pixels wide."""
    text = " ".join(text.split())[: int(room) // 2]
    while font.getlength(text) > room:
        text = f"{text[:-2]}…"
    return text
