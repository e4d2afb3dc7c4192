"""A position as plain shapes, and those shapes as pixels or SVG. Units are the game's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from tron_env._jit import Array

# Okabe and Ito's colours, which colour-blind people can tell apart.
SEAT_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7")
BACKGROUND, WALL, MARK = "#12161f", "#4a5262", "#ffffff"
_IMAGE_SIDE = 480


@dataclass(frozen=True)
class Rect:
    x: float
    y: float
    width: float
    height: float
    colour: str

    def paint(self, pen: ImageDraw.ImageDraw, scale: int) -> None:
        right, bottom = (self.x + self.width) * scale - 1, (self.y + self.height) * scale - 1
        pen.rectangle((self.x * scale, self.y * scale, right, bottom), self.colour)

    def svg(self) -> str:
        size = f'width="{self.width:g}" height="{self.height:g}"'
        paint = f'fill="{self.colour}" shape-rendering="crispEdges"'
        return f'<rect x="{self.x:g}" y="{self.y:g}" {size} {paint}/>'


@dataclass(frozen=True)
class Disc:
    x: float
    y: float
    radius: float
    colour: str

    def paint(self, pen: ImageDraw.ImageDraw, scale: int) -> None:
        x, y, radius = self.x * scale, self.y * scale, self.radius * scale
        pen.ellipse((x - radius, y - radius, x + radius - 1, y + radius - 1), self.colour)

    def svg(self) -> str:
        return f'<circle cx="{self.x:g}" cy="{self.y:g}" r="{self.radius:g}" fill="{self.colour}"/>'


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    shapes: Sequence[Rect | Disc]

    def pixels(self) -> Array:
        """uint8 [H, W, 3], with even sides as video encoders want them."""
        scale = max(8, _IMAGE_SIDE // max(self.width, self.height) // 2 * 2)
        image = Image.new("RGB", (self.width * scale, self.height * scale), BACKGROUND)
        pen = ImageDraw.Draw(image)
        for shape in self.shapes:
            shape.paint(pen, scale)
        return np.array(image)

    def svg(self) -> str:
        shapes = [Rect(0, 0, self.width, self.height, BACKGROUND), *self.shapes]
        body = "".join(shape.svg() for shape in shapes)
        box = f"0 0 {self.width} {self.height}"
        return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}">{body}</svg>'
