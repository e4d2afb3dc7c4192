"""A position as plain shapes, and those shapes as pixels or SVG. Units are the game's own."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

# Okabe and Ito's colour-blind-safe palette.
SEAT_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7")
BACKGROUND, WALL, MUTED, MARK = "#12161f", "#4a5262", "#a9b1c0", "#ffffff"
_IMAGE_SIDE = 480
_LETTER_SIZE = 0.32
Point = tuple[float, float]


class Rect(NamedTuple):
    """A filled rectangle. In all shapes x grows to the right and y downwards.

    Attributes:
        x: The left edge.
        y: The top edge.
        width: The extent in x.
        height: The extent in y.
        colour: A colour, as "#rrggbb".
    """

    x: float
    y: float
    width: float
    height: float
    colour: str

    def paint(self, pen: ImageDraw.ImageDraw, scale: int) -> None:
        """Rasterise the shape.

        Args:
            pen: Where to draw.
            scale: Pixels per unit.
        """
        right, bottom = (self.x + self.width) * scale - 1, (self.y + self.height) * scale - 1
        pen.rectangle((self.x * scale, self.y * scale, right, bottom), self.colour)

    def svg(self) -> str:
        """Write the shape as SVG.

        Returns:
            One element.
        """
        size = f'width="{self.width:g}" height="{self.height:g}"'
        paint = f'fill="{self.colour}" shape-rendering="crispEdges"'
        return f'<rect x="{self.x:g}" y="{self.y:g}" {size} {paint}/>'


class Line(NamedTuple):
    """A straight line.

    Attributes:
        x1: The x of one end.
        y1: Its y.
        x2: The x of the other end.
        y2: Its y.
        width: The stroke width.
        colour: A colour, as "#rrggbb".
    """

    x1: float
    y1: float
    x2: float
    y2: float
    width: float
    colour: str

    def paint(self, pen: ImageDraw.ImageDraw, scale: int) -> None:
        """Rasterise the shape.

        Args:
            pen: Where to draw.
            scale: Pixels per unit.
        """
        pen.line([end * scale for end in self[:4]], self.colour, max(1, round(self.width * scale)))

    def svg(self) -> str:
        """Write the shape as SVG.

        Returns:
            One element.
        """
        paint = f'stroke="{self.colour}" stroke-width="{self.width:g}" stroke-linecap="round"'
        return f'<path d="M{self.x1:g} {self.y1:g}L{self.x2:g} {self.y2:g}" {paint}/>'


class Disc(NamedTuple):
    """A filled circle.

    Attributes:
        x: The x of the centre.
        y: Its y.
        radius: The radius.
        colour: A colour, as "#rrggbb".
    """

    x: float
    y: float
    radius: float
    colour: str

    def paint(self, pen: ImageDraw.ImageDraw, scale: int) -> None:
        """Rasterise the shape.

        Args:
            pen: Where to draw.
            scale: Pixels per unit.
        """
        pen.circle((self.x * scale - 0.5, self.y * scale - 0.5), self.radius * scale, self.colour)

    def svg(self) -> str:
        """Write the shape as SVG.

        Returns:
            One element.
        """
        return f'<circle cx="{self.x:g}" cy="{self.y:g}" r="{self.radius:g}" fill="{self.colour}"/>'


class Ring(NamedTuple):
    """The outline of a circle.

    Attributes:
        x: The x of the centre.
        y: Its y.
        radius: The radius, to the middle of the stroke.
        width: The stroke width.
        colour: A colour, as "#rrggbb".
    """

    x: float
    y: float
    radius: float
    width: float
    colour: str

    def paint(self, pen: ImageDraw.ImageDraw, scale: int) -> None:
        """Rasterise the shape.

        Args:
            pen: Where to draw.
            scale: Pixels per unit.
        """
        centre = (self.x * scale - 0.5, self.y * scale - 0.5)
        outer = self.radius + self.width / 2
        pen.circle(centre, outer * scale, outline=self.colour, width=round(self.width * scale))

    def svg(self) -> str:
        """Write the shape as SVG.

        Returns:
            One element.
        """
        paint = f'fill="none" stroke="{self.colour}" stroke-width="{self.width:g}"'
        return f'<circle cx="{self.x:g}" cy="{self.y:g}" r="{self.radius:g}" {paint}/>'


class Label(NamedTuple):
    """A short grey text, such as a coordinate.

    Attributes:
        x: The x of the centre.
        y: Its y.
        text: Plain text.
    """

    x: float
    y: float
    text: str

    def paint(self, pen: ImageDraw.ImageDraw, scale: int) -> None:
        """Rasterise the shape.

        Args:
            pen: Where to draw.
            scale: Pixels per unit.
        """
        place = self.x * scale, self.y * scale
        pen.text(place, self.text, MUTED, anchor="mm", font_size=_LETTER_SIZE * scale)

    def svg(self) -> str:
        """Write the shape as SVG.

        Returns:
            One element.
        """
        style = f'font-size="{_LETTER_SIZE}" text-anchor="middle" dominant-baseline="central"'
        place = f'x="{self.x:g}" y="{self.y:g}"'
        return f'<text {place} {style} fill="{MUTED}">{html.escape(self.text)}</text>'


Shape = Rect | Line | Disc | Ring | Label


@dataclass(frozen=True)
class Drawing:
    """A picture of a position, for rendering, GIFs and the web page.

    Attributes:
        width: The width, in the game's own units.
        height: The height.
        shapes: In drawing order: later ones cover earlier ones.
        used: The width and height without padding, to which the viewer crops.
    """

    width: int
    height: int
    shapes: Sequence[Shape]
    used: tuple[int, int] | None = None

    def pixels(self) -> NDArray[np.uint8]:
        """Rasterise the picture.

        Returns:
            uint8 [H, W, 3], RGB, with even sides as video encoders need.
        """
        scale = max(8, _IMAGE_SIDE // max(self.width, self.height) // 2 * 2)
        image = Image.new("RGB", (self.width * scale, self.height * scale), BACKGROUND)
        pen = ImageDraw.Draw(image)
        for shape in self.shapes:
            shape.paint(pen, scale)
        return np.array(image)

    def svg(self) -> str:
        """Write the picture as SVG.

        Returns:
            A whole `<svg>` element.
        """
        shapes = [Rect(0, 0, self.width, self.height, BACKGROUND), *self.shapes]
        body = "".join(shape.svg() for shape in shapes)
        box = f"0 0 {self.width} {self.height}"
        return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}">{body}</svg>'
