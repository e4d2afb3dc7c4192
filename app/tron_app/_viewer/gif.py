"""A game as an animated GIF, with the players and the result under the board."""

import io
import math
import textwrap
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
_RESULT_WIDTH = 70
_MIN_WIDTH = 480
_MAX_LETTERS = 600  # A longer name or reason loses its middle.
_INK = "#e7eaf0"
_ALARM = "#ff5252"
_MARK_RADIUS = 0.6  # in the drawing's units
_COLOURS = 64


def animation(replay: Replay) -> bytes:
    """A long game shows every few steps, and always the last."""
    positions = list(replay.positions())
    earlier = positions[:: -math.ceil(len(positions) / _MAX_FRAMES)][:0:-1]
    painter = _Painter(replay)
    frames = [*map(painter.frame, earlier), painter.frame(replay.end, is_last=True)]
    data = io.BytesIO()
    frames[0].save(
        data,
        "GIF",
        save_all=True,
        append_images=frames[1:],
        duration=[_FRAME_MS] * len(earlier) + [_LAST_FRAME_MS],
        loop=0,
        comment=" ".join(outcome.summary(replay)).encode(errors="replace"),
    )
    return data.getvalue()


class _Painter:
    """It wraps the texts once, so that all frames have one size."""

    def __init__(self, replay: Replay) -> None:
        file = distribution("matplotlib").locate_file(_FONT)
        self._font = ImageFont.truetype(str(file), _FONT_SIZE)
        self._endings = outcome.all_endings(replay)
        self._width = max(_board(replay.start, []).width, _MIN_WIDTH)
        room = self._width - 2 * _MARGIN
        names = [f"■ {outcome.seat_name(replay, seat)}" for seat in range(replay.start.players)]
        self._names = [self._wrapped(name, room - _RESULT_WIDTH) for name in names]
        self._summary = [
            one for text in outcome.summary(replay) for one in self._wrapped(text, room)
        ]

    def frame(self, position: Position, is_last: bool = False) -> Image.Image:
        board = _board(position, self._endings if is_last else [])
        rows = []  # each with a text at the left, one at the right, and a colour
        for seat, result in enumerate(outcome.results(position)):
            first, *others = self._names[seat]
            rows.append((first, result or "", SEAT_COLOURS[seat]))
            rows += [(line, "", SEAT_COLOURS[seat]) for line in others]
        rows += [(line if is_last else "", "", _INK) for line in self._summary]
        height = board.height + len(rows) * _LINE_HEIGHT + 2 * _MARGIN
        image = Image.new("RGB", (self._width, height), BACKGROUND)
        image.paste(board, ((self._width - board.width) // 2, 0))
        pen = ImageDraw.Draw(image)
        for row, (text, result, colour) in enumerate(rows):
            y = board.height + _MARGIN + row * _LINE_HEIGHT
            pen.text((_MARGIN, y), text, colour, self._font)
            pen.text((self._width - _MARGIN, y), result, colour, self._font, anchor="ra")
        return image.quantize(_COLOURS, Image.Quantize.FASTOCTREE)

    def _wrapped(self, text: str, room: int) -> list[str]:
        """In lines that are at most `room` pixels wide."""
        if len(text) > _MAX_LETTERS:
            text = f"{text[: _MAX_LETTERS // 2]}…{text[-_MAX_LETTERS // 2 :]}"
        wraps = (textwrap.wrap(text, letters) for letters in range(room // 6, 0, -1))
        return next(lines for lines in wraps if max(map(self._font.getlength, lines)) <= room)


def _board(position: Position, endings: list[outcome.Ending]) -> Image.Image:
    drawing = drawing_of(position)
    board = Image.fromarray(drawing.pixels())
    scale = board.width / drawing.width
    for x, y in filter(None, (ending.point for ending in endings)):
        centre = x * scale, y * scale
        ImageDraw.Draw(board).circle(centre, _MARK_RADIUS * scale, outline=_ALARM, width=3)
    return board
