"""What the web page and the viewer ask of a game. The rules need none of it."""

from collections.abc import Mapping, Sequence

from tron_env._jit import Array
from tron_env._util.drawing import Point

Ending = tuple[int, str, Point | None]  # a seat, what it did, and where


class GameUi:
    """The part of `Game` for people who play or watch it."""

    action_names: Sequence[str]
    keys: Mapping[str, str] = {}

    def prompt(self, state: Array) -> str:
        """Tell a human player what to do.

        Args:
            state: [1] a state.

        Returns:
            A verb phrase, such as "place a ring".
        """
        return "move"

    def clicks(self, state: Array, seat: int, action: int) -> list[Point]:
        """Say where a human player clicks for an action.

        Args:
            state: [1] a state.
            seat: An active seat.
            action: A legal action.

        Returns:
            Points (x, y) of the drawing, in order. With none, the action gets a button.
        """
        return []

    def captures(self, state: Array, seat: int, action: int) -> list[Point]:
        """Say which pieces an action takes off the board. The web page highlights them.

        Args:
            state: [1] a state.
            seat: An active seat.
            action: A legal action.

        Returns:
            Points (x, y) of the drawing. A click on any of them then stands for the action.
        """
        return []

    def locate(self, state: Array, seat: int) -> Point | None:
        """Say where a seat is, such as its head in Tron.

        Args:
            state: [1] a state.
            seat: Any seat.

        Returns:
            A point (x, y) of the drawing, or None in a game where a seat has no one place.
        """
        return None

    def explain(self, before: Array, actions: Mapping[int, int], after: Array) -> list[Ending]:
        """Say why a step put seats out or ended the game. By default it names the last moves.

        Args:
            before: [1] the state before the step.
            actions: By seat, the legal actions of the step.
            after: [1] the state after it.

        Returns:
            For each cause: a seat, what it did, such as "hit a wall", and the point of the drawing
                to mark, or None. It is empty for a step that put nobody out.
        """
        if before["playing"][0] == after["playing"][0]:
            return []
        endings: list[Ending] = []
        for seat, action in actions.items():
            points = self.clicks(before, seat, action)
            text = f"played the last move, {self.action_names[action]}"
            endings.append((seat, text, points[-1] if points else None))
        return endings
